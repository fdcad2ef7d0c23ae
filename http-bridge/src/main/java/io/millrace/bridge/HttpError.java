package io.millrace.bridge;

import com.fasterxml.jackson.core.JsonGenerator;
import io.millrace.schemas.ApiException;
import io.millrace.schemas.Json;
import io.millrace.schemas.UnreadableException;
import io.millrace.schemas.avro.ApiError;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpServerResponse;
import java.io.IOException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** An error in OpenAI's shape, with its status code. */
final class HttpError extends RuntimeException {
  private static final Logger LOG = LoggerFactory.getLogger(HttpError.class);
  private static final String RETRY_SECONDS = "2";

  private final int status;
  private final ApiError error;

  private HttpError(int status, ApiError error) {
    super(error.getMessage(), null, false, false);
    this.status = status;
    this.error = error;
  }

  static HttpError of(ApiError error) {
    if (!error.getType().equals(ApiException.INVALID_REQUEST)) {
      return new HttpError(500, error);
    }
    return new HttpError(ApiException.MODEL_NOT_FOUND.equals(error.getCode()) ? 404 : 400, error);
  }

  static HttpError of(Throwable failure) {
    return switch (failure) {
      case HttpError known -> known;
      case ApiException invalid -> of(invalid.error());
      case UnreadableException _ ->
          client(400, "invalid_json", String.valueOf(failure.getMessage()));
      default -> {
        LOG.error("A request failed unexpectedly", failure);
        yield server("internal_error", "The bridge failed. Its log has the cause.");
      }
    };
  }

  static HttpError client(int status, String code, String message) {
    return new HttpError(status, ApiException.invalid(null, code, message).error());
  }

  static HttpError server(String code, String message) {
    return of(ApiException.server(code, message).error());
  }

  static HttpError unavailable(String message) {
    return new HttpError(503, ApiException.server("unavailable", message).error());
  }

  boolean isClientsFault() {
    return status < 500;
  }

  void sendTo(HttpServerResponse response) {
    if (response.closed()) {
      return;
    }
    if (status == 503) {
      response.putHeader("Retry-After", RETRY_SECONDS);
    }
    response
        .setStatusCode(status)
        .putHeader("Content-Type", "application/json")
        .end(Buffer.buffer(Json.write(this::writeTo)));
  }

  void writeTo(JsonGenerator json) throws IOException {
    json.writeStartObject();
    json.writeObjectFieldStart("error");
    json.writeStringField("message", error.getMessage());
    json.writeStringField("type", error.getType());
    json.writeStringField("param", error.getParam());
    json.writeStringField("code", error.getCode());
    json.writeEndObject();
    json.writeEndObject();
  }
}
