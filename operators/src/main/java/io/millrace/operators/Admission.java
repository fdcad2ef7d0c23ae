package io.millrace.operators;

import static java.util.Objects.requireNonNullElse;

import io.millrace.engine.Generation;
import io.millrace.engine.backend.Sampling;
import io.millrace.model.GenerationConfig;
import io.millrace.schemas.ApiException;
import io.millrace.schemas.avro.Message;
import io.millrace.schemas.avro.Request;
import io.millrace.text.ChatTemplate;
import io.millrace.text.TextException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Turns a well-formed request into a generation for the model, or says why it cannot be. */
final class Admission {
  /** Below this, sampling is greedy in all but name, and dividing by it could overflow. */
  private static final float LEAST_TEMPERATURE = 1e-5f;

  /** Text is seldom longer than this for each of its tokens. */
  private static final int CHARACTERS_PER_TOKEN = 5;

  /** Up to this length, an exact count is worth its time. */
  private static final int QUICK_CHARACTERS = 50_000;

  private final ModelSettings model;
  private final ModelText text;

  Admission(ModelSettings model) {
    this.model = model;
    this.text = ModelText.of(model);
  }

  /**
   * Fills in what the request leaves unset from the model's generation config.
   *
   * @param seed used if the request has none
   * @throws ApiException if the request does not suit the model
   */
  Generation admit(Request request, long seed, boolean bulk) {
    if (request.getModel() != null && !request.getModel().equals(model.name())) {
      throw ApiException.invalid(
          "model",
          ApiException.MODEL_NOT_FOUND,
          "The model '%s' is not served here. Ask for '%s', or leave the model out."
              .formatted(ApiException.excerpt(request.getModel()), model.name()));
    }
    int[] prompt = prompt(request);
    GenerationConfig defaults = text.folder().generation();
    float temperature = requireNonNullElse(request.getTemperature(), defaults.temperature());
    var sampling =
        new Sampling(
            temperature < LEAST_TEMPERATURE ? 0 : temperature,
            requireNonNullElse(request.getTopK(), defaults.topK()),
            requireNonNullElse(request.getTopP(), defaults.topP()),
            requireNonNullElse(request.getSeed(), seed));
    return new Generation(
        prompt,
        maxTokens(prompt.length, request.getMaxTokens()),
        sampling,
        request.getIgnoreEos() ? Set.of() : defaults.endTokens(),
        bulk,
        requireNonNullElse(request.getCacheSalt(), ""));
  }

  private int[] prompt(Request request) {
    String field = request.getMessages() == null ? "prompt" : "messages";
    int[] tokens;
    try {
      if (request.getMessages() != null) {
        // The template writes the special tokens that it wants.
        tokens = encode(render(request.getMessages()), false);
      } else if (request.getPrompt() != null) {
        tokens = encode(request.getPrompt(), true);
      } else {
        tokens = request.getPromptTokenIds().stream().mapToInt(Integer::intValue).toArray();
      }
    } catch (TextException e) {
      throw ApiException.invalid(field, String.valueOf(e.getMessage()));
    }
    if (tokens.length == 0) {
      throw ApiException.invalid(field, "The prompt has no tokens. Send at least one.");
    }
    int vocabulary = text.folder().graph().vocabulary();
    for (int token : tokens) {
      if (token >= vocabulary) {
        throw ApiException.invalid(
            field,
            "The prompt has the token id %d, and the model's ids end at %d."
                .formatted(token, vocabulary - 1));
      }
    }
    return tokens;
  }

  private String render(List<Message> messages) {
    ChatTemplate template =
        text.template()
            .orElseThrow(
                () ->
                    ApiException.invalid(
                        "messages",
                        "The model %s has no chat template. Send a prompt, not messages."
                            .formatted(model.name())));
    return template.render(messages.stream().map(Admission::fields).toList(), Map.of());
  }

  private static Map<String, Object> fields(Message message) {
    var fields = new LinkedHashMap<String, Object>();
    fields.put("role", message.getRole());
    fields.put("content", message.getContent());
    if (message.getName() != null) {
      fields.put("name", message.getName());
    }
    return fields;
  }

  /** Tries the start of a long text first, so that one far too long does not hold others up. */
  private int[] encode(String prompt, boolean addSpecialTokens) {
    // Cutting a text can add a few tokens at the cut.
    long hopeless = model.contextTokens() + 64L;
    for (long end = Math.max(QUICK_CHARACTERS, hopeless * CHARACTERS_PER_TOKEN);
        end < prompt.length();
        end *= 2) {
      String start = prompt.substring(0, prompt.offsetByCodePoints((int) end - 1, 1));
      int tokens = text.tokenizer().encode(start, false).length;
      if (tokens > hopeless) {
        throw tooLong("the prompt has more than " + hopeless);
      }
    }
    return text.tokenizer().encode(prompt, addSpecialTokens);
  }

  private int maxTokens(int promptTokens, @Nullable Integer asked) {
    int room = model.contextTokens() - promptTokens;
    if (asked == null && room < 1) {
      throw tooLong("the prompt has %d, which leaves none for an answer".formatted(promptTokens));
    }
    if (asked != null && asked > room) {
      throw tooLong(
          "the prompt has %d and max_tokens asks for %d more".formatted(promptTokens, asked));
    }
    return requireNonNullElse(asked, room);
  }

  private ApiException tooLong(String found) {
    return ApiException.invalid(
        null,
        ApiException.CONTEXT_LENGTH_EXCEEDED,
        "The model's context is %d tokens, but %s. Shorten the prompt or the answer."
            .formatted(model.contextTokens(), found));
  }
}
