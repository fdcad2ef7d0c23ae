package io.millrace.fabric;

import io.millrace.fabric.ChannelMessage.Kind;
import io.millrace.fabric.link.Endpoint;
import io.millrace.fabric.link.Link;
import java.io.IOException;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.flink.runtime.io.network.NetworkSequenceViewReader;
import org.apache.flink.runtime.io.network.buffer.AbstractCompositeBuffer;
import org.apache.flink.runtime.io.network.buffer.Buffer;
import org.apache.flink.runtime.io.network.partition.BufferAvailabilityListener;
import org.apache.flink.runtime.io.network.partition.PartitionNotFoundException;
import org.apache.flink.runtime.io.network.partition.PartitionRequestListener;
import org.apache.flink.runtime.io.network.partition.ResultPartition;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;
import org.apache.flink.runtime.io.network.partition.ResultPartitionProvider;
import org.apache.flink.runtime.io.network.partition.ResultSubpartition.BufferAndBacklog;
import org.apache.flink.runtime.io.network.partition.ResultSubpartitionIndexSet;
import org.apache.flink.runtime.io.network.partition.ResultSubpartitionView;
import org.apache.flink.runtime.io.network.partition.consumer.InputChannelID;
import org.apache.flink.util.function.ThrowingConsumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One consumer's channel into a partition here. It sends data as credit allows, events at once. */
final class Subscription implements BufferAvailabilityListener, PartitionRequestListener {
  static final String PIPELINED_ONLY =
      "the fabric shuffle carries only pipelined exchanges: run the job in streaming mode";
  private static final Logger LOG = LoggerFactory.getLogger(Subscription.class);

  private final Endpoint endpoint;
  private final Link link;
  private final ResultPartitionProvider partitions;
  private final long channel;
  private final ResultPartitionID partition;
  private final ResultSubpartitionIndexSet range;
  private final int initialCredit;
  private final InputChannelID id = new InputChannelID();
  private final long created = System.currentTimeMillis();
  private final AtomicBoolean drainIsDue = new AtomicBoolean();
  private @Nullable ResultSubpartitionView view;
  private int credit;
  private boolean released;

  Subscription(
      Endpoint endpoint,
      Link link,
      ResultPartitionProvider partitions,
      long channel,
      ResultPartitionID partition,
      ResultSubpartitionIndexSet range,
      int initialCredit) {
    this.endpoint = endpoint;
    this.link = link;
    this.partitions = partitions;
    this.channel = channel;
    this.partition = partition;
    this.range = range;
    this.initialCredit = initialCredit;
    this.credit = initialCredit;
  }

  void open() {
    try {
      partitions
          .createSubpartitionViewOrRegisterListener(partition, range, this, this)
          .ifPresent(this::attach);
    } catch (IOException | RuntimeException e) {
      fail(e);
    }
  }

  void addCredit(int more) {
    credit += more;
    withView(this::drain);
  }

  void resume() {
    if (initialCredit == 0) {
      // A blocked consumer with no buffers of its own has given the borrowed ones back.
      credit = 0;
    }
    withView(ResultSubpartitionView::resumeConsumption);
    withView(this::drain);
  }

  /** Does nothing before the partition exists or after release. A failure fails the channel. */
  void withView(ThrowingConsumer<ResultSubpartitionView, IOException> action) {
    try {
      if (view != null) {
        action.accept(view);
      }
    } catch (IOException | RuntimeException e) {
      fail(e);
    }
  }

  void release() {
    released = true;
    releaseListener();
    ResultSubpartitionView ended = view;
    view = null;
    try {
      if (ended != null) {
        ended.releaseAllResources();
      }
    } catch (IOException | RuntimeException e) {
      LOG.warn("Cannot release a view of {}", partition, e);
    }
  }

  @Override
  public void notifyDataAvailable(ResultSubpartitionView unused) {
    if (drainIsDue.compareAndSet(false, true)) {
      endpoint.execute(
          () -> {
            drainIsDue.set(false);
            withView(this::drain);
          });
    }
  }

  @Override
  public void notifyPriorityEvent(int sequence) {
    endpoint.execute(() -> withView(this::drain));
  }

  @Override
  public void notifyPartitionCreated(ResultPartition created) throws IOException {
    ResultSubpartitionView late = created.createSubpartitionView(range, this);
    endpoint.execute(() -> attach(late));
  }

  @Override
  public void notifyPartitionCreatedTimeout() {
    endpoint.execute(() -> fail(new PartitionNotFoundException(partition)));
  }

  @Override
  public void releaseListener() {
    partitions.releasePartitionRequestListener(this);
  }

  @Override
  public long getCreateTimestamp() {
    return created;
  }

  @Override
  public ResultPartitionID getResultPartitionId() {
    return partition;
  }

  @Override
  public InputChannelID getReceiverId() {
    return id;
  }

  @Override
  public NetworkSequenceViewReader getViewReader() {
    throw new UnsupportedOperationException("only Netty's own queue asks for this");
  }

  private void attach(ResultSubpartitionView opened) {
    view = opened;
    if (released) {
      release();
    }
    withView(this::drain);
  }

  private void drain(ResultSubpartitionView source) throws IOException {
    while (source.getAvailabilityAndBacklog(credit > 0).isAvailable()) {
      int subpartition =
          range.size() == 1 ? range.getStartIndex() : source.peekNextBufferSubpartitionId();
      BufferAndBacklog next = source.getNextBuffer();
      if (next == null) {
        break;
      }
      send(next, subpartition);
    }
    Throwable failure = source.isReleased() ? source.getFailureCause() : null;
    if (failure != null) {
      fail(failure);
    } else if (initialCredit == 0 && credit == 0) {
      int backlog = source.getAvailabilityAndBacklog(false).getBacklog();
      if (backlog > 0) {
        link.tell(ChannelMessage.of(Kind.BACKLOG, channel, backlog).encode());
      }
    }
  }

  @SuppressWarnings("EnumOrdinal") // Both ends run the one version of Flink that we build on.
  private void send(BufferAndBacklog next, int subpartition) throws IOException {
    Buffer buffer = next.buffer();
    try {
      if (buffer instanceof AbstractCompositeBuffer) {
        throw new IOException(PIPELINED_ONLY);
      }
      if (buffer.isBuffer()) {
        credit--;
      }
      int[] numbers = {
        next.getSequenceNumber(),
        next.buffersInBacklog(),
        subpartition,
        buffer.getDataType().ordinal(),
        buffer.isCompressed() ? 1 : 0
      };
      link.tell(
          new ChannelMessage(Kind.BUFFER, channel, numbers, buffer.getNioBufferReadable())
              .encode());
    } finally {
      buffer.recycleBuffer();
    }
  }

  private void fail(Throwable cause) {
    if (!released) {
      ChannelMessage message =
          cause instanceof PartitionNotFoundException
              ? ChannelMessage.of(Kind.NOT_FOUND, channel)
              : ChannelMessage.failure(channel, cause);
      link.tell(message.encode());
      release();
    }
  }
}
