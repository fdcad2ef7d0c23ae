package io.millrace.kafka;

import io.millrace.schemas.Encoding;
import io.millrace.schemas.Json;
import io.millrace.schemas.RequestJson;
import io.millrace.schemas.RequestRules;
import io.millrace.schemas.UnreadableException;
import io.millrace.schemas.avro.Cancellation;
import java.nio.charset.StandardCharsets;
import java.util.Optional;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.jspecify.annotations.Nullable;

/** The records of the control topic. */
public final class Cancellations {
  private Cancellations() {}

  public static ProducerRecord<byte[], byte[]> record(Topics topics, String id) {
    return new ProducerRecord<>(
        topics.control(),
        id.getBytes(StandardCharsets.UTF_8),
        Encoding.JSON.encode(new Cancellation(id)));
  }

  /** The request that a record cancels: the id in its value, else its key. Never throws. */
  public static Optional<String> requestId(byte @Nullable [] key, byte @Nullable [] value) {
    return Optional.ofNullable(value)
        .flatMap(Cancellations::idIn)
        .or(() -> Optional.ofNullable(key).map(bytes -> new String(bytes, StandardCharsets.UTF_8)))
        .filter(RequestRules::isId);
  }

  private static Optional<String> idIn(byte[] value) {
    try {
      return Optional.ofNullable(
          switch (Encoding.of(value)) {
            case AVRO -> Encoding.decode(value, Cancellation.class).getId();
            case JSON -> RequestJson.id(Json.parseObject(value));
          });
    } catch (UnreadableException _) {
      // The key alone suffices, whatever a console producer made of the value.
      return Optional.empty();
    }
  }
}
