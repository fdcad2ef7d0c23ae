package io.millrace.model;

/** An activation with one row of {@code width} numbers per token. One op writes it, once. */
public record Value(int id, int width) {}
