package io.millrace.operators;

import io.millrace.engine.Generation;
import io.millrace.engine.backend.Sampling;
import io.millrace.kafka.ReplyTo;
import io.millrace.schemas.Encoding;
import java.util.List;
import java.util.Set;

final class Requests {
  private Requests() {}

  static Admitted ofLength(int promptTokens) {
    return new Admitted(
        new ReplyTo("id", Encoding.JSON, null, List.of()),
        new Generation(new int[promptTokens], 1, Sampling.GREEDY, Set.of(), false),
        List.of(),
        false,
        false,
        0);
  }
}
