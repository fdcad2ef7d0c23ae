package io.millrace.text;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectReader;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * How a template wants a turn that calls tools. OpenAI's clients send null content, and arguments
 * as JSON text. Templates differ on both and declare neither, but fail on a form they do not take,
 * so the forms are tried in this order.
 */
enum MessageForm {
  /** transformers' own form: no null fields, and arguments as an object. Llama, Qwen. */
  STANDARD,
  /** Content is null. */
  NULL_CONTENT,
  /** Content is null and arguments stay text. DeepSeek. */
  TEXT_ARGUMENTS,
  /** Content is empty. Templates that know nothing of tools, such as SmolLM2's. */
  EMPTY_CONTENT;

  private static final ObjectReader JSON =
      new ObjectMapper()
          .readerFor(Object.class)
          .with(DeserializationFeature.FAIL_ON_TRAILING_TOKENS);

  static List<MessageForm> candidates(List<Map<String, Object>> messages) {
    boolean callsTools = messages.stream().anyMatch(message -> message.get("tool_calls") != null);
    return callsTools ? List.of(values()) : List.of(STANDARD);
  }

  List<Map<String, @Nullable Object>> apply(List<Map<String, Object>> messages) {
    return messages.stream().map(this::message).toList();
  }

  private Map<String, @Nullable Object> message(Map<String, Object> sent) {
    Map<String, @Nullable Object> message = new LinkedHashMap<>();
    // As in transformers, a template finds reasoning under whichever name it knows.
    Object reasoning =
        Stream.of("reasoning_content", "thinking", "reasoning")
            .map(sent::get)
            .filter(Objects::nonNull)
            .findFirst()
            .orElse(null);
    if (reasoning != null) {
      message.put("thinking", reasoning);
    }
    sent.forEach(
        (name, value) -> {
          if (value != null) {
            message.put(name, value);
          }
        });
    if (reasoning != null) {
      message.put("reasoning_content", reasoning);
    }
    if (message.get("tool_calls") instanceof List<?> calls) {
      if (this != TEXT_ARGUMENTS) {
        message.put("tool_calls", calls.stream().map(MessageForm::withParsedArguments).toList());
      }
      if (this != STANDARD) {
        message.putIfAbsent("content", this == EMPTY_CONTENT ? "" : null);
      }
    }
    return message;
  }

  private static @Nullable Object withParsedArguments(@Nullable Object call) {
    return call instanceof Map<?, ?> fields
            && fields.get("function") instanceof Map<?, ?> function
            && function.get("arguments") instanceof String arguments
        ? with(fields, "function", with(function, "arguments", parse(arguments)))
        : call;
  }

  private static Map<Object, Object> with(Map<?, ?> map, String key, Object value) {
    Map<Object, Object> copy = new LinkedHashMap<>(map);
    copy.put(key, value);
    return copy;
  }

  private static Object parse(String arguments) {
    try {
      return arguments.isBlank() ? Map.of() : JSON.readValue(arguments);
    } catch (JsonProcessingException e) {
      throw new TextException(
          "A tool call's arguments must be JSON, but are not: " + e.getOriginalMessage(), e);
    }
  }
}
