package io.millrace.model;

/**
 * All that a back end needs to run a model.
 *
 * @param fingerprint equal wherever the same model is loaded, whatever folder it is in
 */
public record Model(String fingerprint, Graph graph, Weights weights) {}
