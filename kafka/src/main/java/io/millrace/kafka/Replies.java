package io.millrace.kafka;

import io.millrace.schemas.ApiException;
import io.millrace.schemas.Deltas;
import io.millrace.schemas.Encoding;
import io.millrace.schemas.Results;
import io.millrace.schemas.avro.ApiError;
import io.millrace.schemas.avro.Delta;
import io.millrace.schemas.avro.Result;
import io.millrace.schemas.avro.Status;
import java.io.Serializable;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import org.apache.avro.specific.SpecificRecordBase;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.header.Header;
import org.jspecify.annotations.Nullable;

/**
 * Makes every record that the job writes. A failed send would restart the job, so each record fits
 * its topic and names only a partition that exists.
 */
public record Replies(TopicLayout layout) implements Serializable {
  /** The header of a dead letter that gives its cause. */
  public static final String CAUSE_HEADER = "millrace-error";

  // Upper bounds on what Kafka adds to a batch of one record, and to each header.
  private static final int RECORD_OVERHEAD = 128;
  private static final int HEADER_OVERHEAD = 10;

  public ProducerRecord<byte[], byte[]> delta(ReplyTo to, Delta delta) {
    String topic = layout.topics().tokens();
    ProducerRecord<byte[], byte[]> whole = reply(topic, to, delta, List.of());
    if (fits(whole)) {
      return whole;
    }
    return reply(
        topic, to, Deltas.failed(to.id(), delta.getPosition(), tooLarge(whole)), List.of());
  }

  public ProducerRecord<byte[], byte[]> result(ReplyTo to, Result result) {
    String topic = layout.topics().results();
    ProducerRecord<byte[], byte[]> whole = reply(topic, to, result, to.headers());
    if (fits(whole)) {
      return whole;
    }
    Result error = Results.failed(to.id(), null, tooLarge(whole));
    ProducerRecord<byte[], byte[]> withHeaders = reply(topic, to, error, to.headers());
    return fits(withHeaders) ? withHeaders : reply(topic, to, error, List.of());
  }

  /** The record unchanged, plus {@code cause} in a header. */
  public ProducerRecord<byte[], byte[]> deadLetter(
      byte @Nullable [] key,
      byte @Nullable [] value,
      Iterable<? extends Header> headers,
      String cause) {
    ProducerRecord<byte[], byte[]> whole = letter(key, value, headers, cause);
    if (fits(whole)) {
      return whole;
    }
    String note = "Left out: " + excess(whole) + " " + cause;
    ProducerRecord<byte[], byte[]> keyed = letter(key, null, List.of(), note);
    return fits(keyed) ? keyed : letter(null, null, List.of(), shortened(note));
  }

  /** As JSON, so that a console consumer shows it. */
  public ProducerRecord<byte[], byte[]> status(Status status) {
    return new ProducerRecord<>(layout.topics().status(), 0, null, Encoding.JSON.encode(status));
  }

  private ProducerRecord<byte[], byte[]> reply(
      String topic, ReplyTo to, SpecificRecordBase value, List<PlainHeader> headers) {
    Integer named = to.partition();
    Integer partition =
        named != null && named >= 0 && named < layout.partitions(topic) ? named : null;
    return new ProducerRecord<>(
        topic, partition, utf8(to.id()), to.encoding().encode(value), List.<Header>copyOf(headers));
  }

  private ProducerRecord<byte[], byte[]> letter(
      byte @Nullable [] key,
      byte @Nullable [] value,
      Iterable<? extends Header> headers,
      String cause) {
    List<Header> all = new ArrayList<>(PlainHeader.copyOf(headers));
    all.add(new PlainHeader(CAUSE_HEADER, utf8(cause)));
    return new ProducerRecord<>(layout.topics().deadLetters(), null, key, value, all);
  }

  private boolean fits(ProducerRecord<byte[], byte[]> record) {
    return size(record) <= layout.maxRecordBytes(record.topic());
  }

  private ApiError tooLarge(ProducerRecord<byte[], byte[]> record) {
    return ApiException.invalid(
            null,
            "reply_too_large",
            excess(record) + " Ask for fewer tokens, or raise the topic's max.message.bytes.")
        .error();
  }

  private String excess(ProducerRecord<byte[], byte[]> record) {
    return "The record needs %d bytes, and %s takes %d."
        .formatted(size(record), record.topic(), layout.maxRecordBytes(record.topic()));
  }

  /** Short enough for any topic, at three bytes a character. */
  private static String shortened(String note) {
    return note.substring(0, Math.min(note.length(), TopicLayout.MIN_RECORD_BYTES / 4));
  }

  private static long size(ProducerRecord<byte[], byte[]> record) {
    long size = RECORD_OVERHEAD + length(record.key()) + length(record.value());
    for (Header header : record.headers()) {
      size += HEADER_OVERHEAD + length(utf8(header.key())) + length(header.value());
    }
    return size;
  }

  private static long length(byte @Nullable [] bytes) {
    return bytes == null ? 0 : bytes.length;
  }

  private static byte[] utf8(String text) {
    return text.getBytes(StandardCharsets.UTF_8);
  }
}
