package io.millrace.job.local;

import io.millrace.job.JobException;
import io.millrace.job.JobSettings;
import io.millrace.job.MillraceJob;
import io.millrace.operators.Workers;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.flink.api.common.JobID;
import org.apache.flink.client.program.ClusterClient;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.JobManagerOptions;
import org.apache.flink.configuration.MemorySize;
import org.apache.flink.configuration.RestOptions;
import org.apache.flink.configuration.SecurityOptions;
import org.apache.flink.configuration.TaskManagerOptions;
import org.apache.flink.configuration.WebOptions;
import org.apache.flink.core.execution.CheckpointType;
import org.apache.flink.runtime.shuffle.ShuffleServiceOptions;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.ExceptionUtils;
import org.apache.flink.util.SerializedThrowable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The job on a cluster that listens on loopback. Each worker has a TaskManager of its own, since
 * tasks within one never use the shuffle's transport.
 */
@SuppressWarnings("NullAway.Init") // Set by start, which comes before any other call.
public abstract sealed class LocalCluster implements AutoCloseable
    permits EmbeddedCluster, ProcessCluster {
  static final String LOOPBACK = "127.0.0.1";

  private static final Logger LOG = LoggerFactory.getLogger(LocalCluster.class);

  record Failure(long millis, String stackTrace) {}

  final Configuration config = onLoopback();
  final int taskManagers;

  private final CheckpointFolder checkpoints;
  private ClusterClient<?> client;
  private JobID job;
  private boolean ran;
  private long lastFailureMillis;

  /** {@code settings} must have been through {@link LocalPlacement}. */
  LocalCluster(Configuration settings, Path dataFolder) {
    config.addAll(settings);
    Workers workers = JobSettings.from(config).workers();
    taskManagers = workers.decode() + (workers.shared() ? 0 : workers.prefill());
    checkpoints = new CheckpointFolder(dataFolder.resolve("checkpoints"));
  }

  /** The series of Flink's Prometheus reporter, from the whole cluster. */
  public abstract String metrics();

  abstract ClusterClient<?> launch() throws Exception;

  /** Restarts the parts that have died, and says whether the job went with them. */
  abstract boolean revive(boolean starting);

  abstract Optional<Failure> lastFailure(JobID id) throws Exception;

  abstract void stop();

  /** Starts the cluster and submits the job, from the latest checkpoint if there is one. */
  public final void start() {
    try {
      client = launch();
      submit();
    } catch (Exception e) {
      throw ended(e);
    }
  }

  /**
   * Throws if the job has ended, and logs a restart that has happened since the last call.
   *
   * @param starting whether the job has yet to be ready, in which case a restart throws too
   */
  public final void check(boolean starting) throws InterruptedException {
    ran = !starting;
    try {
      if (revive(starting)) {
        submit();
      }
      Optional<Failure> failure = lastFailure(job).filter(f -> f.millis() != lastFailureMillis);
      // A job on its way to failing has not ended yet, and is not restarting.
      switch (client.getJobStatus(job).get()) {
        case FAILED, CANCELED, FINISHED -> throw ended();
        case FAILING, CANCELLING -> {}
        default -> failure.ifPresent(restart -> report(restart, starting));
      }
    } catch (InterruptedException | JobException e) {
      throw e;
    } catch (Exception e) {
      // The next check revives a JobManager that has died just now.
      LOG.warn("The JobManager does not answer: {}", e.toString());
    }
  }

  @Override
  public final void close() {
    if (ran) {
      try {
        // So that the next start does not answer again what has just been answered.
        client.triggerCheckpoint(job, CheckpointType.DEFAULT).get(10, TimeUnit.SECONDS);
      } catch (ExecutionException | TimeoutException e) {
        LOG.warn("The last checkpoint failed, so the next start may repeat recent answers");
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
      }
    }
    stop();
  }

  private void submit() throws IOException, InterruptedException {
    var resumed = new Configuration(config);
    checkpoints.configure(resumed);
    var environment = new StreamExecutionEnvironment(resumed);
    MillraceJob.define(environment);
    var graph = environment.getStreamGraph();
    graph.setJobName(MillraceJob.NAME);
    try {
      CompletableFuture<JobID> submitted = client.submitJob(graph.getJobGraph());
      while (!submitted.isDone()) {
        revive(!ran);
        Thread.sleep(50);
      }
      job = submitted.get();
    } catch (ExecutionException e) {
      throw ended(e);
    }
  }

  private void report(Failure failure, boolean starting) {
    if (starting) {
      throw new JobException(failure.stackTrace().lines().findFirst().orElseThrow());
    }
    lastFailureMillis = failure.millis();
    LOG.warn("The job is restarting after {}", failure.stackTrace());
  }

  private JobException ended() throws InterruptedException, ExecutionException {
    return client
        .requestJobResult(job)
        .get()
        .getSerializedThrowable()
        .map(thrown -> ended(SerializedThrowable.get(thrown, getClass().getClassLoader())))
        .orElseGet(() -> new JobException("The job was stopped"));
  }

  /** Flink wraps a failure many times over. Ours are written for users; else the root says most. */
  private static JobException ended(Throwable thrown) {
    Throwable cause =
        ExceptionUtils.findThrowable(
                thrown,
                t -> t.getClass().getName().startsWith("io.millrace.") || t.getCause() == null)
            .orElse(thrown);
    return new JobException(
        cause.getMessage() == null ? cause.toString() : cause.getMessage(), thrown);
  }

  private static Configuration onLoopback() {
    return new Configuration()
        .set(ShuffleServiceOptions.SHUFFLE_SERVICE_FACTORY_CLASS, MillraceJob.SHUFFLE)
        .set(JobManagerOptions.ADDRESS, LOOPBACK)
        .set(JobManagerOptions.BIND_HOST, LOOPBACK)
        .set(TaskManagerOptions.HOST, LOOPBACK)
        .set(TaskManagerOptions.BIND_HOST, LOOPBACK)
        .set(RestOptions.ADDRESS, LOOPBACK)
        .set(RestOptions.BIND_ADDRESS, LOOPBACK)
        .set(WebOptions.SUBMIT_ENABLE, false)
        .set(SecurityOptions.DELEGATION_TOKENS_ENABLED, false)
        .set(TaskManagerOptions.NETWORK_MEMORY_MAX, MemorySize.ofMebiBytes(16));
  }
}
