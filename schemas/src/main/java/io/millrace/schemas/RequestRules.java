package io.millrace.schemas;

import io.millrace.schemas.avro.Message;
import io.millrace.schemas.avro.Request;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What a request must obey in either encoding, whichever model serves it. */
public final class RequestRules {
  public static final int MAX_REQUEST_BYTES = 8 << 20;
  public static final int MAX_ID_BYTES = 256;
  public static final int MAX_STOPS = 32;
  public static final int MAX_STOP_LENGTH = 1024;
  public static final int MAX_TEMPERATURE = 2;

  private RequestRules() {}

  /**
   * Checks {@code request}, and brings it in place to one spelling: a {@code top_k} of -1 becomes
   * 0, the role {@code developer} becomes {@code system}, and every message has content.
   *
   * @throws ApiException naming the first field that is wrong
   */
  public static Request checked(Request request) {
    if (request.getId() != null) {
      checkId(request.getId());
    }
    checkInput(request);
    checkSampling(request);
    checkStops(request.getStop());
    if (request.getCacheSalt() != null && !isId(request.getCacheSalt())) {
      throw notAName("cache_salt", "'cache_salt'");
    }
    if (request.getMaxTokens() != null) {
      checkMaxTokens("max_tokens", request.getMaxTokens());
    }
    return request;
  }

  /** An id is the key of every reply, so it must be short and survive the trip through UTF-8. */
  public static boolean isId(String id) {
    return !id.isEmpty()
        && id.getBytes(StandardCharsets.UTF_8).length <= MAX_ID_BYTES
        && id.codePoints()
            .noneMatch(c -> Character.isISOControl(c) || isSurrogate(c) || c == 0xFFFD);
  }

  /** The error for an id, or a key in its place, that fails {@link #isId}. */
  public static ApiException badId(String source) {
    return notAName("id", source);
  }

  private static ApiException notAName(String param, String source) {
    return ApiException.invalid(
        param,
        "%s must be 1 to %d bytes of UTF-8 text with no control characters."
            .formatted(source, MAX_ID_BYTES));
  }

  static int checkMaxTokens(String param, int count) {
    require(count >= 1, param, "at least 1", count);
    return count;
  }

  private static void checkId(String id) {
    if (!isId(id)) {
      throw badId("'id'");
    }
  }

  private static void checkInput(Request request) {
    long inputs =
        Stream.of(request.getMessages(), request.getPrompt(), request.getPromptTokenIds())
            .filter(Objects::nonNull)
            .count();
    if (inputs != 1) {
      throw ApiException.invalid(
          "prompt",
          inputs == 0
              ? "The request has no input. Set 'messages' or 'prompt'."
              : "The request has more than one input. Set only 'messages' or 'prompt'.");
    }
    if (request.getMessages() != null) {
      request.setMessages(checkedMessages(request.getMessages()));
    } else if (request.getPrompt() != null) {
      checkText("prompt", request.getPrompt());
    } else {
      require(!request.getPromptTokenIds().isEmpty(), "prompt", "at least one token", "empty");
      for (int token : request.getPromptTokenIds()) {
        if (token < 0) {
          throw ApiException.invalid(
              "prompt", "'prompt' has the token id %d, but ids start at 0.".formatted(token));
        }
      }
    }
  }

  private static List<Message> checkedMessages(List<Message> messages) {
    require(!messages.isEmpty(), "messages", "at least one message", "empty");
    List<Message> checked = new ArrayList<>(messages.size());
    for (Message message : messages) {
      String path = "messages[" + checked.size() + "]";
      String role = checkedRole(path + ".role", message.getRole());
      String content = message.getContent();
      require(content != null || role.equals("assistant"), path + ".content", "set", "missing");
      checkText(path + ".content", content);
      checkText(path + ".name", message.getName());
      checked.add(new Message(role, Objects.requireNonNullElse(content, ""), message.getName()));
    }
    return checked;
  }

  private static String checkedRole(String param, String role) {
    return switch (role) {
      case "system", "user", "assistant" -> role;
      case "developer" -> "system";
      case "tool", "function" ->
          throw UnsupportedFields.refusal(
              param, "'%s' is '%s', but tools are not supported yet.".formatted(param, role));
      default -> throw mustBe(param, "system, developer, user or assistant", "'" + role + "'");
    };
  }

  private static void checkSampling(Request request) {
    Float temperature = request.getTemperature();
    if (temperature != null) {
      boolean inRange = temperature >= 0 && temperature <= MAX_TEMPERATURE;
      require(inRange, "temperature", "from 0 to " + MAX_TEMPERATURE, temperature);
    }
    Float topP = request.getTopP();
    if (topP != null) {
      require(topP > 0 && topP <= 1, "top_p", "above 0 and at most 1", topP);
    }
    Integer topK = request.getTopK();
    if (topK != null) {
      require(topK >= -1, "top_k", "positive, or 0 or -1 for every token", topK);
      request.setTopK(Math.max(0, topK));
    }
  }

  private static void checkStops(List<String> stops) {
    require(stops.size() <= MAX_STOPS, "stop", "at most " + MAX_STOPS + " strings", stops.size());
    for (String stop : stops) {
      int length = stop.codePointCount(0, stop.length());
      if (length < 1 || length > MAX_STOP_LENGTH) {
        throw ApiException.invalid(
            "stop",
            "A 'stop' string must have 1 to %d characters, but one has %d."
                .formatted(MAX_STOP_LENGTH, length));
      }
      checkText("stop", stop);
    }
  }

  /** JSON can spell half a character, which no tokenizer can read. */
  private static void checkText(String param, @Nullable String text) {
    if (text != null && text.codePoints().anyMatch(RequestRules::isSurrogate)) {
      throw ApiException.invalid(
          param,
          "'%s' has half of a surrogate pair. Was it cut inside a character?".formatted(param));
    }
  }

  private static boolean isSurrogate(int codePoint) {
    return codePoint >= Character.MIN_SURROGATE && codePoint <= Character.MAX_SURROGATE;
  }

  private static void require(boolean holds, String param, String expected, Object found) {
    if (!holds) {
      throw mustBe(param, expected, found);
    }
  }

  private static ApiException mustBe(String param, String expected, Object found) {
    return ApiException.invalid(
        param,
        "'%s' must be %s, but is %s.".formatted(param, expected, ApiException.excerpt(found)));
  }
}
