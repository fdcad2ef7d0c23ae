package io.millrace.job;

import io.millrace.operators.Workers;
import java.nio.file.Path;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.flink.api.common.JobID;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.JobManagerOptions;
import org.apache.flink.configuration.MemorySize;
import org.apache.flink.configuration.RestOptions;
import org.apache.flink.configuration.SecurityOptions;
import org.apache.flink.configuration.TaskManagerOptions;
import org.apache.flink.configuration.WebOptions;
import org.apache.flink.runtime.executiongraph.ErrorInfo;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.runtime.shuffle.ShuffleServiceOptions;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.ExceptionUtils;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The job on a Flink MiniCluster, on loopback. Each worker has a TaskManager of its own, since
 * tasks within one never use the shuffle's transport.
 */
public final class EmbeddedCluster implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(EmbeddedCluster.class);
  private static final String LOOPBACK = "127.0.0.1";

  private final Configuration config;
  private final InProcessReporter reporter;
  private final MiniCluster cluster;
  private @Nullable JobID job;
  private boolean ran;
  private long lastFailureMillis;

  /** Starts nothing yet. {@code settings} must have been through {@link LocalPlacement}. */
  public EmbeddedCluster(Configuration settings) {
    config = onLoopback();
    config.addAll(settings);
    reporter = InProcessReporter.addTo(config);
    Workers workers = JobSettings.from(config).workers();
    cluster =
        new MiniCluster(
            new MiniClusterConfiguration.Builder()
                .setConfiguration(config)
                .setNumTaskManagers(workers.decode() + (workers.shared() ? 0 : workers.prefill()))
                .withRandomPorts()
                .build());
  }

  /** Starts the cluster and submits the job, from the latest checkpoint in {@code checkpoints}. */
  public void start(Path checkpoints) {
    try {
      cluster.start();
      new CheckpointFolder(checkpoints).configure(config);
      var environment = new StreamExecutionEnvironment(config);
      MillraceJob.define(environment);
      var graph = environment.getStreamGraph();
      graph.setJobName(MillraceJob.NAME);
      job = cluster.submitJob(graph.getJobGraph()).get().getJobID();
    } catch (Exception e) {
      throw failure(e);
    }
  }

  /** The series of Flink's Prometheus reporter, from all TaskManagers. */
  public String metrics() {
    return reporter.scrape();
  }

  /**
   * Throws if the job has ended, and logs a restart that has happened since the last call.
   *
   * @param starting whether the job has yet to be ready, in which case a restart throws too
   */
  public void check(boolean starting) {
    var graph = cluster.getArchivedExecutionGraph(job).join();
    ran = !starting;
    ErrorInfo error = graph.getFailureInfo();
    if (graph.getState().isTerminalState() || (starting && error != null)) {
      throw error == null
          ? new JobException("The job has ended as " + graph.getState())
          : failure(thrown(error));
    }
    if (error != null && error.getTimestamp() != lastFailureMillis) {
      lastFailureMillis = error.getTimestamp();
      LOG.warn("The job is restarting", thrown(error));
    }
  }

  @Override
  public void close() {
    if (job != null && ran) {
      try {
        // So that the next start does not answer again what has just been answered.
        cluster.triggerCheckpoint(job).get(10, TimeUnit.SECONDS);
      } catch (ExecutionException | TimeoutException e) {
        LOG.warn("The last checkpoint failed, so the next start may repeat recent answers");
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
      }
    }
    cluster.closeAsync().join();
  }

  private static Throwable thrown(ErrorInfo error) {
    return error.getException().deserializeError(EmbeddedCluster.class.getClassLoader());
  }

  /** Flink wraps a failure many times over. Ours are written for users; else the root says most. */
  private static JobException failure(Throwable thrown) {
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
