package io.millrace.bridge;

import com.fasterxml.jackson.core.JsonGenerator;
import io.millrace.schemas.Json;
import io.millrace.schemas.avro.Delta;
import io.millrace.schemas.avro.FinishReason;
import io.millrace.schemas.avro.Result;
import io.millrace.schemas.avro.Usage;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Writes one call's answer, or its chunks, as OpenAI does. */
record Answers(Endpoint endpoint, String id, String model, long created, boolean withTokenIds) {
  Json.Content whole(Result result) {
    return envelope(
        endpoint.answerObject,
        result.getUsage(),
        json -> {
          startChoice(json, 0, "message", true, result.getText());
          endChoice(json, result.getTokenIds(), result.getFinishReason());
        });
  }

  Json.Content chunk(Delta delta, boolean first, @Nullable Usage usage) {
    return envelope(
        endpoint.chunkObject,
        usage,
        json -> {
          startChoice(json, delta.getIndex(), "delta", first, delta.getText());
          endChoice(json, delta.getTokenIds(), delta.getFinishReason());
        });
  }

  Json.Content usageChunk(Usage usage) {
    return envelope(endpoint.chunkObject, usage, _ -> {});
  }

  private Json.Content envelope(String object, @Nullable Usage usage, Json.Content choices) {
    return json -> {
      json.writeStartObject();
      json.writeStringField("id", id);
      json.writeStringField("object", object);
      json.writeNumberField("created", created);
      json.writeStringField("model", model);
      json.writeArrayFieldStart("choices");
      choices.writeTo(json);
      json.writeEndArray();
      if (usage != null) {
        json.writeObjectFieldStart("usage");
        json.writeNumberField("prompt_tokens", usage.getPromptTokens());
        json.writeNumberField("completion_tokens", usage.getCompletionTokens());
        json.writeNumberField("total_tokens", usage.getTotalTokens());
        json.writeEndObject();
      }
      json.writeEndObject();
    };
  }

  private void startChoice(
      JsonGenerator json, int index, String messageField, boolean withRole, String text)
      throws IOException {
    json.writeStartObject();
    json.writeNumberField("index", index);
    if (endpoint == Endpoint.TEXT) {
      json.writeStringField("text", text);
      return;
    }
    json.writeObjectFieldStart(messageField);
    if (withRole) {
      json.writeStringField("role", "assistant");
    }
    json.writeStringField("content", text);
    json.writeEndObject();
  }

  private void endChoice(JsonGenerator json, List<Integer> tokenIds, @Nullable FinishReason reason)
      throws IOException {
    if (withTokenIds) {
      json.writeArrayFieldStart("token_ids");
      for (int token : tokenIds) {
        json.writeNumber(token);
      }
      json.writeEndArray();
    }
    json.writeNullField("logprobs");
    json.writeStringField("finish_reason", reason == null ? null : reason.name());
    json.writeEndObject();
  }
}
