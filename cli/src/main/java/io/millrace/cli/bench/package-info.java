/**
 * Measures latency and throughput, at a fixed concurrency or a rate of arrivals. Requests run on
 * virtual threads, so a target is called from many at once.
 */
package io.millrace.cli.bench;
