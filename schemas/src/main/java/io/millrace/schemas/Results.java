package io.millrace.schemas;

import io.millrace.schemas.avro.ApiError;
import io.millrace.schemas.avro.FinishReason;
import io.millrace.schemas.avro.Result;
import io.millrace.schemas.avro.Usage;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Makes the final record of a request. */
public final class Results {
  private Results() {}

  public static Result finished(
      String id, String model, int promptTokens, String text, FinishReason reason, int... tokens) {
    List<Integer> tokenIds = Arrays.stream(tokens).boxed().toList();
    return new Result(id, model, text, tokenIds, reason, usage(promptTokens, tokens.length), null);
  }

  public static Result failed(String id, @Nullable String model, ApiError error) {
    return new Result(id, model, "", List.of(), FinishReason.error, null, error);
  }

  public static Usage usage(int promptTokens, int completionTokens) {
    return new Usage(promptTokens, completionTokens, promptTokens + completionTokens);
  }
}
