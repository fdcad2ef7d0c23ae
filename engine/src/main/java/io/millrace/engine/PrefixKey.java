package io.millrace.engine;

/** Stands for a block of tokens and all that came before it. */
public record PrefixKey(long high, long low) {}
