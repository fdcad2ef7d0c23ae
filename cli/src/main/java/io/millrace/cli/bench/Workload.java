package io.millrace.cli.bench;

/** The shape of one measurement. {@code warmup} requests run first, and are not timed. */
record Workload(
    int inputTokens, int outputTokens, int concurrency, int requests, int warmup, boolean repeatPrompt) {}
