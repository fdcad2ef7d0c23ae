package io.millrace.operators;

import io.millrace.kafka.PlainHeader;
import java.util.List;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.header.Header;
import org.jspecify.annotations.Nullable;

/** A Kafka record on its way to a sink. */
public record Outgoing(
    String topic,
    @Nullable Integer partition,
    byte @Nullable [] key,
    byte @Nullable [] value,
    List<PlainHeader> headers) {

  static Outgoing of(ProducerRecord<byte[], byte[]> record) {
    return new Outgoing(
        record.topic(),
        record.partition(),
        record.key(),
        record.value(),
        PlainHeader.copyOf(record.headers()));
  }

  public ProducerRecord<byte[], byte[]> toProducerRecord() {
    return new ProducerRecord<>(topic, partition, key, value, List.<Header>copyOf(headers));
  }
}
