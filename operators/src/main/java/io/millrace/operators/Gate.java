package io.millrace.operators;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.connector.kafka.source.split.KafkaPartitionSplit;
import org.jspecify.annotations.Nullable;

/**
 * Lets the router stop the source from reading a topic, so that what has no room waits in Kafka.
 * Back pressure would do that too, but it would also hold up cancellations and barriers.
 *
 * <p>The source and the router are chained, so they meet through their task's thread.
 */
final class Gate {
  private static final ThreadLocal<Gate> OF_TASK = ThreadLocal.withInitial(Gate::new);

  private final List<KafkaPartitionSplit> splits = new ArrayList<>();
  private final Set<String> closed = new HashSet<>();
  private @Nullable SourceReader<?, ?> reader;

  static Gate ofThisTask() {
    return OF_TASK.get();
  }

  void attach(SourceReader<?, ?> source) {
    reader = source;
  }

  void guard(List<KafkaPartitionSplit> added) {
    splits.addAll(added);
  }

  /**
   * Pauses a topic. Records that were already fetched still arrive. A partition that the reader is
   * just taking up misses the pause, so call this again whenever a record gets through.
   */
  void close(String topic) {
    closed.add(topic);
    reader().pauseOrResumeSplits(splitsOf(topic), List.of());
  }

  void open(String topic) {
    if (closed.remove(topic)) {
      reader().pauseOrResumeSplits(List.of(), splitsOf(topic));
    }
  }

  private SourceReader<?, ?> reader() {
    if (reader == null) {
      throw new IllegalStateException("Millrace needs pipeline.operator-chaining.enabled: true");
    }
    return reader;
  }

  private List<String> splitsOf(String topic) {
    return splits.stream()
        .filter(split -> split.getTopic().equals(topic))
        .map(KafkaPartitionSplit::splitId)
        .toList();
  }
}
