package io.millrace.kafka;

import com.fasterxml.jackson.databind.JsonNode;
import io.millrace.schemas.ApiException;
import io.millrace.schemas.Encoding;
import io.millrace.schemas.Json;
import io.millrace.schemas.RequestJson;
import io.millrace.schemas.RequestRules;
import io.millrace.schemas.UnreadableException;
import io.millrace.schemas.avro.Request;
import java.nio.charset.StandardCharsets;
import java.util.function.Supplier;
import org.apache.kafka.common.header.Header;
import org.jspecify.annotations.Nullable;

/** Reads one record of a request topic, finding an id to answer under even if it is invalid. */
final class RequestRecord {
  private final @Nullable String key;
  private final Iterable<? extends Header> headers;
  private final String fallbackId;

  RequestRecord(byte @Nullable [] key, Iterable<? extends Header> headers, String fallbackId) {
    this.key = key == null || key.length == 0 ? null : new String(key, StandardCharsets.UTF_8);
    this.headers = headers;
    this.fallbackId = fallbackId;
  }

  Incoming read(byte @Nullable [] value) {
    if (value == null) {
      return new Incoming.Unreadable("The record has no value. Send a JSON or Avro request.");
    }
    if (value.length > RequestRules.MAX_REQUEST_BYTES) {
      return new Incoming.Unreadable(
          "The value has %d bytes, and a request may have %d."
              .formatted(value.length, RequestRules.MAX_REQUEST_BYTES));
    }
    try {
      return switch (Encoding.of(value)) {
        case AVRO -> {
          Request request = Encoding.decode(value, Request.class);
          yield judge(
              Encoding.AVRO,
              request.getId(),
              request.getStream(),
              () -> RequestRules.checked(request));
        }
        case JSON -> {
          JsonNode json = Json.parseObject(value);
          boolean stream = json.path("stream").booleanValue();
          yield judge(Encoding.JSON, RequestJson.id(json), stream, () -> RequestJson.read(json));
        }
      };
    } catch (UnreadableException e) {
      return new Incoming.Unreadable(String.valueOf(e.getMessage()));
    }
  }

  private Incoming judge(
      Encoding encoding, @Nullable String ownId, boolean stream, Supplier<Request> check) {
    ReplyTo replyTo = ReplyTo.of(id(ownId), encoding, headers);
    try {
      Request request = check.get();
      if (ownId == null && key != null && !RequestRules.isId(key)) {
        throw RequestRules.badId("Without an 'id', the record's key is the id, and");
      }
      request.setId(replyTo.id());
      return new Incoming.Valid(replyTo, request);
    } catch (ApiException e) {
      return new Incoming.Invalid(replyTo, stream, e.error());
    }
  }

  private String id(@Nullable String ownId) {
    if (ownId != null && RequestRules.isId(ownId)) {
      return ownId;
    }
    return key != null && RequestRules.isId(key) ? key : fallbackId;
  }
}
