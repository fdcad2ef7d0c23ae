package io.millrace.cli.bench;

import org.jspecify.annotations.Nullable;

/**
 * What happened to one request.
 *
 * @param waits nanoseconds to the first token, then from each token to the next
 */
record Trial(long[] waits, int tokens, @Nullable String failure) {}
