package io.millrace.schemas;

import com.fasterxml.jackson.databind.JsonNode;
import java.nio.charset.StandardCharsets;
import java.util.Comparator;
import java.util.Map;
import java.util.stream.Collectors;

/** Fields of OpenAI and vLLM that would change the answer, and so must not be ignored. */
final class UnsupportedFields {
  // Each field has the values at which it changes nothing.
  private static final JsonNode OF_REQUEST =
      table(
          """
          {
            "n": [1], "best_of": [1], "use_beam_search": [false], "length_penalty": [1],
            "logprobs": [false], "top_logprobs": [0], "prompt_logprobs": [], "echo": [false],
            "suffix": [""],
            "tools": [[]], "tool_choice": ["none", "auto"],
            "functions": [[]], "function_call": ["none", "auto"], "web_search_options": [],
            "response_format": [{"type": "text"}], "structured_outputs": [], "structural_tag": [],
            "guided_json": [], "guided_regex": [], "guided_choice": [], "guided_grammar": [],
            "frequency_penalty": [0], "presence_penalty": [0], "repetition_penalty": [1],
            "logit_bias": [{}], "allowed_token_ids": [], "bad_words": [[]],
            "logits_processors": [[]], "min_p": [0], "min_tokens": [0], "stop_token_ids": [[]],
            "include_stop_str_in_output": [false], "skip_special_tokens": [true],
            "truncate_prompt_tokens": [], "prompt_embeds": [],
            "chat_template": [], "chat_template_kwargs": [{}], "documents": [[]],
            "add_generation_prompt": [true], "continue_final_message": [false],
            "reasoning_effort": [], "modalities": [["text"]], "audio": []
          }
          """);
  private static final JsonNode OF_CHAT = table("{\"add_special_tokens\": [false]}");
  private static final JsonNode OF_COMPLETION = table("{\"add_special_tokens\": [true]}");
  private static final JsonNode OF_MESSAGE =
      table("{\"tool_calls\": [[]], \"function_call\": [], \"audio\": []}");

  /** Equality under which 1 and 1.0 are the same. */
  private static final Comparator<JsonNode> BY_VALUE =
      (a, b) -> (a.equals(b) || sameNumber(a, b)) ? 0 : 1;

  private UnsupportedFields() {}

  static void refuseInRequest(JsonField body) {
    refuse(OF_REQUEST, body);
    refuse(body.get("messages").isSet() ? OF_CHAT : OF_COMPLETION, body);
  }

  static void refuseInMessage(JsonField message) {
    refuse(OF_MESSAGE, message);
  }

  static ApiException refusal(String param, String message) {
    return ApiException.invalid(param, "unsupported_parameter", message);
  }

  private static void refuse(JsonNode table, JsonField object) {
    for (Map.Entry<String, JsonNode> row : table.properties()) {
      JsonField field = object.get(row.getKey());
      JsonNode neutral = row.getValue();
      if (field.isSet()
          && neutral.valueStream().noneMatch(value -> value.equals(BY_VALUE, field.value()))) {
        throw refusal(
            field.path(),
            "'%s' is not supported yet, and %s would change the answer. Leave it out%s."
                .formatted(
                    field.path(),
                    ApiException.excerpt(field.value()),
                    neutral
                        .valueStream()
                        .map(value -> " or send " + value)
                        .collect(Collectors.joining())));
      }
    }
  }

  private static boolean sameNumber(JsonNode a, JsonNode b) {
    return a.isNumber() && b.isNumber() && a.doubleValue() == b.doubleValue();
  }

  private static JsonNode table(String json) {
    return Json.parseObject(json.getBytes(StandardCharsets.UTF_8));
  }
}
