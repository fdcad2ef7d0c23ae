package io.millrace.gpu;

/** Launches sampling, from {@link Workspace#logits} to {@link Workspace#choices}. */
final class Sampler {
  /** What a block of the draw reads at a time. */
  private static final int BLOCK_LOGITS = 4096;

  private final Stream stream;
  private final Shape shape;
  private final Workspace at;
  private final Kernel filter;
  private final Kernel draw;

  Sampler(Stream stream, Kernels kernels, Shape shape, Workspace workspace) {
    this.stream = stream;
    this.shape = shape;
    this.at = workspace;
    filter = kernels.find("sample", "filter");
    draw = kernels.find("sample", "draw");
  }

  void launch(StepLayout step) {
    long samples = at.step + step.samplesOffset();
    long[] arguments = {
      at.floors, at.choices, at.logits, shape.logitsWidth(), shape.vocabulary(), samples
    };
    stream.launch(filter, step.samples(), 1, arguments);
    stream.launch(draw, step.samples(), Math.ceilDiv(shape.vocabulary(), BLOCK_LOGITS), arguments);
  }
}
