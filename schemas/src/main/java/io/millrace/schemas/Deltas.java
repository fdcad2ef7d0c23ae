package io.millrace.schemas;

import io.millrace.schemas.avro.ApiError;
import io.millrace.schemas.avro.Delta;
import io.millrace.schemas.avro.FinishReason;
import java.util.Arrays;

/** Makes the pieces of a stream. A position counts the answer's tokens before the piece. */
public final class Deltas {
  private Deltas() {}

  /** A piece that more will follow. It has at least one token. */
  public static Delta of(String id, int promptTokens, int position, String text, int... tokens) {
    Delta delta = piece(id, position, text, tokens);
    if (position == 0) {
      delta.setPromptTokens(promptTokens);
    }
    return delta;
  }

  /** The last piece, which may have tokens or none. */
  public static Delta last(
      String id, int promptTokens, int position, String text, FinishReason reason, int... tokens) {
    Delta delta = of(id, promptTokens, position, text, tokens);
    delta.setFinishReason(reason);
    delta.setUsage(Results.usage(promptTokens, position + tokens.length));
    return delta;
  }

  /** The last piece of a stream that failed, and the only one for an invalid request. */
  public static Delta failed(String id, int position, ApiError error) {
    Delta delta = piece(id, position, "");
    delta.setFinishReason(FinishReason.error);
    delta.setError(error);
    return delta;
  }

  private static Delta piece(String id, int position, String text, int... tokens) {
    Delta delta = new Delta();
    delta.setId(id);
    delta.setPosition(position);
    delta.setText(text);
    delta.setTokenIds(Arrays.stream(tokens).boxed().toList());
    return delta;
  }
}
