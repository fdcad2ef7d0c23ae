/**
 * The records on Millrace's topics: their two encodings, and the rules that a request must obey.
 * Everything here is stateless and runs on any thread.
 */
package io.millrace.schemas;
