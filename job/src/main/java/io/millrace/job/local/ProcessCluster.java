package io.millrace.job.local;

import io.millrace.job.JobOptions;
import io.millrace.operators.Device;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutionException;
import org.apache.flink.api.common.JobID;
import org.apache.flink.client.program.ClusterClient;
import org.apache.flink.client.program.rest.RestClusterClient;
import org.apache.flink.configuration.ConfigConstants;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ConfigurationUtils;
import org.apache.flink.configuration.HeartbeatManagerOptions;
import org.apache.flink.configuration.JobManagerOptions;
import org.apache.flink.configuration.RestOptions;
import org.apache.flink.runtime.entrypoint.StandaloneSessionClusterEntrypoint;
import org.apache.flink.runtime.rest.messages.EmptyRequestBody;
import org.apache.flink.runtime.rest.messages.JobExceptionsHeaders;
import org.apache.flink.runtime.taskexecutor.TaskExecutorResourceUtils;
import org.apache.flink.runtime.taskexecutor.TaskManagerRunner;
import org.apache.flink.util.FileUtils;

/** A JobManager and TaskManagers on Flink's own entry points, each in a child process. */
@SuppressWarnings("NullAway.Init") // Set by launch, which comes before any other call.
public final class ProcessCluster extends LocalCluster {
  private final Path folder;
  private final List<Child> children = new CopyOnWriteArrayList<>();
  private final Scraper scraper = new Scraper();
  private RestClusterClient<String> client;

  public ProcessCluster(Configuration settings, Path dataFolder) {
    super(settings, dataFolder);
    folder = dataFolder.toAbsolutePath().resolve("processes");
  }

  @Override
  public String metrics() {
    return scraper.scrape();
  }

  @Override
  ClusterClient<?> launch() throws Exception {
    FileUtils.deleteDirectory(folder.toFile());
    TaskExecutorResourceUtils.adjustForLocalExecution(config)
        .set(JobManagerOptions.PORT, Child.freePort())
        .set(RestOptions.PORT, Child.freePort())
        // The client and the TaskManagers start before the JobManager listens.
        .set(RestOptions.RETRY_DELAY, Duration.ofMillis(250))
        .set(RestOptions.RETRY_MAX_ATTEMPTS, 240)
        // Two heartbeats that cannot be sent show that a process is dead.
        .set(HeartbeatManagerOptions.HEARTBEAT_INTERVAL, Duration.ofSeconds(1));
    config.setString("cluster.registration.error-delay", "250 ms");

    start("jobmanager", StandaloneSessionClusterEntrypoint.class, new Configuration(config));
    boolean cuda = config.get(JobOptions.DEVICE) == Device.CUDA;
    for (int i = 0; i < taskManagers; i++) {
      var own = new Configuration(config);
      if (cuda) {
        AssignedGpu.assign(i % Device.CUDA.backend().devices(), own, plugins());
      }
      start("taskmanager-" + i, TaskManagerRunner.class, own);
    }
    client = new RestClusterClient<>(config, "millrace");
    return client;
  }

  @Override
  boolean revive(boolean starting) {
    children.stream().skip(1).forEach(taskManager -> taskManager.revive(starting));
    return children.getFirst().revive(starting);
  }

  @Override
  Optional<Failure> lastFailure(JobID id) throws InterruptedException, ExecutionException {
    var request = JobExceptionsHeaders.getInstance();
    var parameters = request.getUnresolvedMessageParameters();
    parameters.jobPathParameter.resolve(id);
    var response = client.sendRequest(request, parameters, EmptyRequestBody.getInstance()).get();
    return response.getExceptionHistory().getEntries().stream()
        .findFirst()
        .map(latest -> new Failure(latest.getTimestamp(), latest.getStacktrace()));
  }

  @Override
  void stop() {
    if (client != null) {
      client.close();
    }
    // All at once, or the survivors would begin to recover from the loss of the first.
    children.forEach(Child::askToStop);
    children.forEach(Child::close);
    scraper.close();
  }

  private void start(String name, Class<?> main, Configuration own) throws IOException {
    Path home = Files.createDirectories(folder.resolve(name));
    own.setString("io.tmp.dirs", home.toString());
    LoopbackReporter.serveOn(scraper.add(Child.freePort()), own);
    Files.write(
        home.resolve("config.yaml"), ConfigurationUtils.convertConfigToWritableLines(own, true));
    children.add(
        new Child(
            name,
            main,
            List.of("--configDir", home.toString()),
            Map.of(ConfigConstants.ENV_FLINK_PLUGINS_DIR, plugins().toString())));
  }

  private Path plugins() {
    return folder.resolve("plugins");
  }
}
