package io.millrace.cli.bench;

import java.math.BigDecimal;
import java.math.MathContext;
import java.util.stream.DoubleStream;

/** A linear scale from zero, in {@code steps} round steps. */
record Axis(double step, int steps) {
  private static final int MOST_STEPS = 6;

  static Axis reaching(double largest) {
    double top = largest > 0 ? largest : 1;
    double power = Math.pow(10, Math.floor(Math.log10(top / MOST_STEPS)));
    double step =
        DoubleStream.of(1, 2, 5)
            .map(multiple -> multiple * power)
            .filter(candidate -> candidate * MOST_STEPS >= top)
            .findFirst()
            .orElse(10 * power);
    return new Axis(step, (int) Math.ceil(top / step));
  }

  /** How far along {@code value} is, from 0 to 1. */
  double part(double value) {
    return value / (step * steps);
  }

  String label(int tick) {
    return new BigDecimal(tick * step, new MathContext(3)).stripTrailingZeros().toPlainString();
  }
}
