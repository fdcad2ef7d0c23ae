package io.millrace.schemas;

import com.fasterxml.jackson.databind.JsonNode;
import io.millrace.schemas.avro.Message;
import io.millrace.schemas.avro.Request;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Reads the body of an OpenAI chat or completion request, in all the forms that clients send. */
public final class RequestJson {
  private RequestJson() {}

  /**
   * The request in {@code json}, after {@link RequestRules#checked}.
   *
   * @throws ApiException if a field is wrong or not supported
   */
  public static Request read(JsonNode json) {
    JsonField body = JsonField.root(json);
    UnsupportedFields.refuseInRequest(body);
    Request request = new Request();
    String id = id(json);
    request.setId(id != null ? id : body.get("id").ifSet(JsonField::text));
    request.setModel(body.get("model").ifSet(JsonField::text));
    request.setMessages(body.get("messages").ifSet(list -> list.items(RequestJson::message)));
    request.setPromptTokenIds(body.get("prompt_token_ids").ifSet(RequestJson::tokenIds));
    readPrompt(body.get("prompt"), request);
    request.setMaxTokens(maxTokens(body));
    request.setTemperature(body.get("temperature").ifSet(JsonField::number));
    request.setTopK(body.get("top_k").ifSet(JsonField::integer));
    request.setTopP(body.get("top_p").ifSet(JsonField::number));
    request.setSeed(body.get("seed").ifSet(JsonField::longInteger));
    request.setStop(stops(body.get("stop")));
    request.setIgnoreEos(body.get("ignore_eos").flag());
    request.setStream(body.get("stream").flag());
    request.setCacheSalt(body.get("cache_salt").ifSet(JsonField::text));
    return RequestRules.checked(request);
  }

  /** The id if it is a string or a whole number, even where the rest of the request is wrong. */
  public static @Nullable String id(JsonNode json) {
    JsonNode id = json.path("id");
    return id.isIntegralNumber() ? id.asText() : id.textValue();
  }

  private static Message message(JsonField message) {
    String role = message.get("role").text();
    UnsupportedFields.refuseInMessage(message);
    return new Message(
        role,
        message.get("content").ifSet(RequestJson::content),
        message.get("name").ifSet(JsonField::text));
  }

  private static String content(JsonField content) {
    if (content.value().isArray()) {
      return String.join("\n", content.items(RequestJson::part));
    }
    if (!content.value().isTextual()) {
      throw content.mustBe("a string or a list of text parts");
    }
    return content.text();
  }

  private static String part(JsonField part) {
    String type = part.get("type").text();
    if (!type.equals("text")) {
      throw UnsupportedFields.refusal(
          part.path(),
          "'%s' has the type '%s', which is not supported yet. Send only text parts."
              .formatted(part.path(), ApiException.excerpt(type)));
    }
    return part.get("text").text();
  }

  private static void readPrompt(JsonField field, Request request) {
    if (!field.isSet()) {
      return;
    }
    JsonField prompt = onlyPrompt(field);
    if (prompt.value().isTextual()) {
      request.setPrompt(prompt.text());
    } else if (!prompt.value().isArray()) {
      throw prompt.mustBe("a string or a list of token ids");
    } else if (request.getPromptTokenIds() != null) {
      throw ApiException.invalid("prompt", "Set 'prompt' or 'prompt_token_ids', not both.");
    } else {
      request.setPromptTokenIds(tokenIds(prompt));
    }
  }

  private static JsonField onlyPrompt(JsonField prompt) {
    JsonNode first = prompt.value().path(0);
    if (!first.isTextual() && !first.isArray()) {
      return prompt;
    }
    if (prompt.value().size() > 1) {
      throw UnsupportedFields.refusal(
          "prompt",
          "'prompt' lists %d prompts, and several are not supported yet. Send a request for each."
              .formatted(prompt.value().size()));
    }
    return prompt.item(0);
  }

  private static List<Integer> tokenIds(JsonField list) {
    return list.items(JsonField::integer);
  }

  private static @Nullable Integer maxTokens(JsonField body) {
    JsonField newer = body.get("max_completion_tokens");
    JsonField field = newer.isSet() ? newer : body.get("max_tokens");
    return field.ifSet(count -> RequestRules.checkMaxTokens(count.path(), count.integer()));
  }

  private static List<String> stops(JsonField stop) {
    if (!stop.isSet()) {
      return List.of();
    }
    if (stop.value().isArray()) {
      return stop.items(JsonField::text);
    }
    if (!stop.value().isTextual()) {
      throw stop.mustBe("a string or a list of strings");
    }
    return List.of(stop.text());
  }
}
