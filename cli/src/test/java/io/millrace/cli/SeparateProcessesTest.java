package io.millrace.cli;

import static io.millrace.testkit.GreedyOracle.GPT2;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.job.JobOptions;
import io.millrace.job.MillraceJob;
import io.millrace.kafka.EmbeddedBroker;
import io.millrace.testkit.GreedyOracle;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ConfigurationUtils;
import org.apache.flink.configuration.DeploymentOptions;
import org.apache.flink.configuration.JobManagerOptions;
import org.apache.flink.configuration.RestOptions;
import org.apache.flink.runtime.entrypoint.StandaloneSessionClusterEntrypoint;
import org.apache.flink.runtime.io.network.netty.NettyConnectionManager;
import org.apache.flink.runtime.shuffle.ShuffleServiceOptions;
import org.apache.flink.runtime.taskexecutor.TaskExecutorResourceUtils;
import org.apache.flink.runtime.taskexecutor.TaskManagerRunner;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.NetUtils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The job on Flink's own entry points, each in a process, as a real cluster runs it. */
class SeparateProcessesTest {
  private static final String NETTY_SERVER = "io.network.netty.NettyServer - Successful init";

  @TempDir Path folder;

  @Test
  void prefillAndDecodeRunInTwoProcessesWithNoNettyShuffleServer() throws Exception {
    Configuration config = clusterConfig();
    try (var broker = EmbeddedBroker.start(0, folder.resolve("kafka"));
        var kafka = new Kafka(broker.bootstrapServers());
        var _ = start(StandaloneSessionClusterEntrypoint.class, config);
        var one = start(TaskManagerRunner.class, config);
        var other = start(TaskManagerRunner.class, config)) {
      one.awaitOutput("Successful registration at resource manager");
      config.set(JobOptions.BOOTSTRAP_SERVERS, broker.bootstrapServers());
      var environment =
          new StreamExecutionEnvironment(config.set(DeploymentOptions.TARGET, "remote"));
      MillraceJob.define(environment);
      var _ = environment.executeAsync();

      GreedyOracle.Case expected = GreedyOracle.of(GPT2).cases().getFirst();
      kafka.request("far", GreedyOracleTest.request(expected, false));

      assertThat(kafka.result("far").path("text").asText()).isEqualTo(expected.text());
      List<String> logs = List.of(one.output(), other.output());
      assertThat(logs).filteredOn(log -> log.contains("Received task prefill")).hasSize(1);
      assertThat(logs)
          .filteredOn(log -> log.contains("Received task decode"))
          .singleElement()
          .matches(log -> !log.contains("Received task prefill"));
      assertThat(logs).noneMatch(log -> log.contains(NETTY_SERVER));
      assertThat(logs).noneMatch(log -> log.contains(NettyConnectionManager.class.getName()));
      assertThat(logs).noneMatch(log -> log.contains("decode computes the prompt"));
    }
  }

  @Test
  void theStockShuffleWouldShowInThoseLogs() throws Exception {
    Configuration config = clusterConfig();
    config.removeConfig(ShuffleServiceOptions.SHUFFLE_SERVICE_FACTORY_CLASS);

    try (var stock = start(TaskManagerRunner.class, config)) {
      stock.awaitOutput(NETTY_SERVER);
    }
  }

  private Configuration clusterConfig() throws Exception {
    Configuration config = Served.config("model=" + GPT2, "layout=split");
    config.addAll(RestartTest.clusterConfig());
    config.setString("io.tmp.dirs", folder.toString());
    try (var rpc = NetUtils.getAvailablePort();
        var rest = NetUtils.getAvailablePort()) {
      config.set(JobManagerOptions.PORT, rpc.getPort()).set(RestOptions.PORT, rest.getPort());
    }
    return TaskExecutorResourceUtils.adjustForLocalExecution(config);
  }

  private Child start(Class<?> main, Configuration config) throws IOException {
    Path settings = Files.createTempDirectory(folder, "conf");
    Files.write(
        settings.resolve("config.yaml"),
        ConfigurationUtils.convertConfigToWritableLines(config, true));
    return Child.java(
        folder,
        "-Dorg.slf4j.simpleLogger.log.org.apache.flink=info",
        "-Dorg.slf4j.simpleLogger.showShortLogName=false",
        main.getName(),
        "--configDir",
        settings.toString());
  }
}
