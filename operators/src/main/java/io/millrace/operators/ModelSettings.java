package io.millrace.operators;

import java.io.Serializable;

/**
 * The model that a job serves.
 *
 * @param name a Hugging Face id or a folder
 * @param contextTokens the most tokens in a prompt and its answer together
 * @param randomWeights whether to make the weights up, to measure speed
 */
public record ModelSettings(String name, int contextTokens, boolean randomWeights)
    implements Serializable {}
