/**
 * Measures latency and throughput at a fixed concurrency. Each stream of requests has a virtual
 * thread, so a target is called from many at once.
 */
package io.millrace.cli.bench;
