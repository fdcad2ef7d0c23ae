/**
 * Internal: libfabric, bound with the FFM API. A domain and all that is opened on it belong to one
 * thread at a time.
 */
package io.millrace.fabric.ofi;
