package io.millrace.fabric;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.fabric.ofi.EfaRules;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.api.common.state.CheckpointListener;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.connector.source.lib.NumberSequenceSource;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.runtime.state.FunctionInitializationContext;
import org.apache.flink.runtime.state.FunctionSnapshotContext;
import org.apache.flink.runtime.testutils.MiniClusterResourceConfiguration;
import org.apache.flink.streaming.api.checkpoint.CheckpointedFunction;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.test.util.MiniClusterWithClientResource;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(180)
class ShuffleJobTest {
  private static final EfaRules RULES = new EfaRules();
  private static final AtomicBoolean HAS_FAILED = new AtomicBoolean();
  private static final AtomicInteger CHECKPOINTS_AFTER_RESTORE = new AtomicInteger();
  private static final Map<String, String> FAULTS = new ConcurrentHashMap<>();

  /** Flink makes the factory by name. */
  public static final class CheckedFactory extends FabricShuffleServiceFactory {
    public CheckedFactory() {
      super(RULES);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"tcp", "shm"})
  void recordsCrossOnceAndInOrderThroughBackPressureCheckpointsAndRestores(String provider)
      throws Exception {
    var cluster =
        new MiniClusterWithClientResource(
            new MiniClusterResourceConfiguration.Builder()
                .setNumberTaskManagers(2)
                .setNumberSlotsPerTaskManager(1)
                .setConfiguration(
                    Configuration.fromMap(
                        Map.of(
                            "shuffle-service-factory.class", CheckedFactory.class.getName(),
                            "millrace.fabric", provider,
                            "taskmanager.host", "127.0.0.1",
                            "taskmanager.bind-host", "127.0.0.1",
                            "jobmanager.bind-host", "127.0.0.1",
                            "rest.bind-address", "127.0.0.1",
                            "rest.address", "127.0.0.1",
                            // Room for one job at a time, so leaked buffers would stop the next.
                            "taskmanager.memory.network.min", "512kb",
                            "taskmanager.memory.network.max", "512kb")))
                .build());
    cluster.before();
    try {
      for (boolean unaligned : new boolean[] {false, true}) {
        runUntilRestoredAndCheckpointed(unaligned);
      }
      assertThat(Thread.getAllStackTraces().keySet())
          .extracting(Thread::getName)
          .contains("millrace-shuffle")
          .noneMatch(name -> name.startsWith("Flink Netty"));
    } finally {
      cluster.after();
    }
    RULES.assertObeyed();
    assertThat(RULES.openQueues).hasValue(0);
  }

  private static void runUntilRestoredAndCheckpointed(boolean unaligned) throws Exception {
    HAS_FAILED.set(false);
    CHECKPOINTS_AFTER_RESTORE.set(0);
    long sent = RULES.sentBytes.get();
    var environment =
        StreamExecutionEnvironment.getExecutionEnvironment(
            Configuration.fromMap(
                Map.of(
                    "parallelism.default", "1",
                    "execution.buffer-timeout.interval", "0ms",
                    "execution.checkpointing.interval", "50ms",
                    "execution.checkpointing.unaligned.enabled", Boolean.toString(unaligned),
                    "execution.checkpointing.unaligned.forced", Boolean.toString(unaligned),
                    "restart-strategy.type", "fixed-delay",
                    "restart-strategy.fixed-delay.attempts", "1",
                    "restart-strategy.fixed-delay.delay", "0ms")));
    environment
        .fromSource(
            new NumberSequenceSource(0, Long.MAX_VALUE - 1),
            WatermarkStrategy.noWatermarks(),
            "numbers")
        .map(ShuffleJobTest::record)
        .slotSharingGroup("default")
        .rebalance()
        .map(new SlowChecker())
        .slotSharingGroup("consumer")
        .sinkTo(new DiscardingSink<>());
    JobClient job = environment.executeAsync();
    while (CHECKPOINTS_AFTER_RESTORE.get() < 3 && !job.getJobExecutionResult().isDone()) {
      Thread.sleep(50);
    }
    if (job.getJobExecutionResult().isDone()) {
      job.getJobExecutionResult().get();
    }
    job.cancel().get();
    job.getJobExecutionResult().exceptionally(_ -> null).get();
    assertThat(FAULTS).isEmpty();
    assertThat(RULES.sentBytes.get() - sent).isGreaterThan(1_000_000);
  }

  /** Every fourth record spans several of Flink's buffers. */
  private static byte[] record(long number) {
    byte[] bytes = new byte[number % 4 == 0 ? 100_000 : 20];
    Arrays.fill(bytes, (byte) number);
    return ByteBuffer.wrap(bytes).putLong(number).array();
  }

  /** Expects 0, 1, 2 and so on across a restore, which it causes itself. */
  private static final class SlowChecker extends RichMapFunction<byte[], Long>
      implements CheckpointedFunction, CheckpointListener {
    private transient ListState<Long> state;
    private long expected;
    private long restoredAt = -1;
    private boolean failNow;

    @Override
    public Long map(byte[] bytes) throws InterruptedException {
      if (failNow && HAS_FAILED.compareAndSet(false, true)) {
        throw new IllegalStateException("the test fails this task once");
      }
      if (!Arrays.equals(bytes, record(expected))) {
        FAULTS.putIfAbsent(
            "first", "got %d for %d".formatted(ByteBuffer.wrap(bytes).getLong(), expected));
      }
      Thread.sleep(Duration.ofMillis(2));
      return expected++;
    }

    @Override
    public void initializeState(FunctionInitializationContext context) throws Exception {
      state =
          context
              .getOperatorStateStore()
              .getListState(new ListStateDescriptor<>("next", Long.class));
      for (long next : state.get()) {
        expected = next;
        restoredAt = next;
      }
    }

    @Override
    public void snapshotState(FunctionSnapshotContext context) throws Exception {
      state.update(List.of(expected));
    }

    @Override
    public void notifyCheckpointComplete(long id) {
      failNow = expected > 100;
      if (restoredAt > 0 && expected > restoredAt + 100) {
        CHECKPOINTS_AFTER_RESTORE.incrementAndGet();
      }
    }
  }
}
