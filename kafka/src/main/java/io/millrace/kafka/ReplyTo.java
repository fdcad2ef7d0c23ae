package io.millrace.kafka;

import io.millrace.schemas.Encoding;
import java.nio.charset.StandardCharsets;
import java.util.List;
import org.apache.kafka.common.header.Header;
import org.jspecify.annotations.Nullable;

/** Where and how to answer a request. Checkpoints hold it, so it has only plain fields. */
public record ReplyTo(
    String id, Encoding encoding, @Nullable Integer partition, List<PlainHeader> headers) {
  /** The header in which a request names its replies' partition, in decimal digits. */
  public static final String PARTITION_HEADER = "millrace-reply-partition";

  static ReplyTo of(String id, Encoding encoding, Iterable<? extends Header> headers) {
    Integer partition = null;
    for (Header header : headers) {
      if (header.key().equals(PARTITION_HEADER) && header.value() != null) {
        String digits = new String(header.value(), StandardCharsets.UTF_8).strip();
        partition = digits.matches("[0-9]{1,9}") ? Integer.valueOf(digits) : null;
      }
    }
    return new ReplyTo(id, encoding, partition, PlainHeader.copyOf(headers));
  }
}
