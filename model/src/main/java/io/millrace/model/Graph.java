package io.millrace.model;

import java.util.List;

/**
 * A model's forward pass. The ops are in an order that can run, and the last one gives the logits.
 *
 * @param maxPositions the longest context that the model supports
 */
public record Graph(
    List<Op> ops,
    int layers,
    int heads,
    int kvHeads,
    int headWidth,
    int vocabulary,
    int maxPositions) {}
