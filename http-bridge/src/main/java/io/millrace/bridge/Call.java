package io.millrace.bridge;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.millrace.schemas.ApiException;
import io.millrace.schemas.Encoding;
import io.millrace.schemas.Json;
import io.millrace.schemas.JsonField;
import io.millrace.schemas.RequestJson;
import io.millrace.schemas.RequestRules;
import io.millrace.schemas.avro.Request;
import java.time.Instant;
import java.util.UUID;

/** A valid completion call: the record for the job, and how the client wants its answer. */
record Call(byte[] record, boolean stream, UsageReport usage, Answers answers) {
  /** OpenAI's default for /v1/completions. Chat has none. */
  private static final int TEXT_MAX_TOKENS = 16;

  enum UsageReport {
    NONE,
    AT_END,
    ON_EVERY_CHUNK
  }

  static Call parse(Endpoint endpoint, String model, byte[] bytes) {
    ObjectNode json = (ObjectNode) Json.parseObject(bytes);
    JsonField body = JsonField.root(json);
    if (!body.get(endpoint.inputField).isSet()) {
      throw ApiException.invalid(
          endpoint.inputField, "This route needs '%s'.".formatted(endpoint.inputField));
    }
    // The id is the right to read and cancel a request, so a client never chooses it.
    String id = endpoint.idPrefix + UUID.randomUUID().toString().replace("-", "");
    json.put("id", id);
    if (endpoint == Endpoint.TEXT && !json.has("max_tokens")) {
      json.put("max_tokens", TEXT_MAX_TOKENS);
    }
    Request request = RequestJson.read(json);
    boolean tokenIds = body.get("return_token_ids").flag();
    byte[] record = Encoding.AVRO.encode(request);
    if (record.length > RequestRules.MAX_REQUEST_BYTES) {
      // The job would make a dead letter of it, and the client would wait for ever.
      throw RequestBody.tooLarge();
    }
    return new Call(
        record,
        request.getStream(),
        usageReport(body.get("stream_options")),
        new Answers(endpoint, id, model, Instant.now().getEpochSecond(), tokenIds));
  }

  String id() {
    return answers.id();
  }

  private static UsageReport usageReport(JsonField options) {
    if (options.get("continuous_usage_stats").flag()) {
      return UsageReport.ON_EVERY_CHUNK;
    }
    return options.get("include_usage").flag() ? UsageReport.AT_END : UsageReport.NONE;
  }
}
