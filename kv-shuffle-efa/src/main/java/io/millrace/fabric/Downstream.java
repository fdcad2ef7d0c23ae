package io.millrace.fabric;

import io.millrace.engine.transport.TransportException;
import io.millrace.fabric.ChannelMessage.Kind;
import io.millrace.fabric.link.Endpoint;
import io.millrace.fabric.link.Link;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import org.apache.flink.runtime.event.TaskEvent;
import org.apache.flink.runtime.io.network.TaskEventPublisher;
import org.apache.flink.runtime.io.network.api.serialization.EventSerializer;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;
import org.apache.flink.runtime.io.network.partition.ResultPartitionProvider;
import org.apache.flink.runtime.io.network.partition.ResultSubpartitionIndexSet;

/** The producing end of a link: every channel that one other TaskManager reads from this one. */
final class Downstream implements Link.Handler {
  private final Endpoint endpoint;
  private final Link link;
  private final ResultPartitionProvider partitions;
  private final TaskEventPublisher events;
  private final Map<Long, Subscription> subscriptions = new HashMap<>();

  Downstream(
      Endpoint endpoint, Link link, ResultPartitionProvider partitions, TaskEventPublisher events) {
    this.endpoint = endpoint;
    this.link = link;
    this.partitions = partitions;
    this.events = events;
  }

  @Override
  public void received(ByteBuffer bytes) {
    ChannelMessage message = ChannelMessage.decode(bytes);
    if (message.kind() == Kind.REQUEST || message.kind() == Kind.CANCEL) {
      // A second request is a retry after NOT_FOUND.
      Subscription ended = subscriptions.remove(message.channel());
      if (ended != null) {
        ended.release();
      }
    }
    if (message.kind() == Kind.REQUEST) {
      subscribe(message);
      return;
    }
    Subscription subscription = subscriptions.get(message.channel());
    if (subscription == null) {
      return;
    }
    switch (message.kind()) {
      case CREDIT -> subscription.addCredit(message.numbers()[0]);
      case RESUME -> subscription.resume();
      case BUFFER_SIZE -> subscription.withView(v -> v.notifyNewBufferSize(message.numbers()[0]));
      case ALL_PROCESSED -> subscription.withView(view -> view.acknowledgeAllDataProcessed());
      case TASK_EVENT -> subscription.withView(_ -> publish(subscription, message.body()));
      default -> throw new TransportException("a producer did not expect " + message.kind());
    }
  }

  @Override
  public void closed(TransportException cause) {
    subscriptions.values().forEach(Subscription::release);
    subscriptions.clear();
  }

  private void subscribe(ChannelMessage request) {
    int[] numbers = request.numbers();
    Subscription subscription =
        new Subscription(
            endpoint,
            link,
            partitions,
            request.channel(),
            new ResultPartitionID(request.bodyBytes()),
            new ResultSubpartitionIndexSet(numbers[0], numbers[1]),
            numbers[2]);
    subscriptions.put(request.channel(), subscription);
    subscription.open();
  }

  private void publish(Subscription subscription, ByteBuffer bytes) throws IOException {
    var event = (TaskEvent) EventSerializer.fromSerializedEvent(bytes, getClass().getClassLoader());
    if (!events.publish(subscription.getResultPartitionId(), event)) {
      throw new IOException("the producer takes no task events");
    }
  }
}
