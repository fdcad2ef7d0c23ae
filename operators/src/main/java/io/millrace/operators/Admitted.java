package io.millrace.operators;

import io.millrace.engine.Generation;
import io.millrace.kafka.ReplyTo;
import java.util.List;

/**
 * A request that is tokenized and sure to be servable. Checkpoints hold it.
 *
 * @param chat whether the answer is a message of its own, and does not continue the prompt
 * @param sentMillis the timestamp of its Kafka record
 */
public record Admitted(
    ReplyTo replyTo,
    Generation generation,
    List<String> stops,
    boolean chat,
    boolean stream,
    long sentMillis) {}
