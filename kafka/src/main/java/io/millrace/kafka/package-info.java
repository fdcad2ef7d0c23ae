/**
 * Millrace's topics, the records on them, client settings and the embedded broker. The broker runs
 * its own threads; everything else is immutable and runs on any thread.
 */
package io.millrace.kafka;
