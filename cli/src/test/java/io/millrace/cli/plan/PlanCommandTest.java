package io.millrace.cli.plan;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.millrace.cli.CommandException;
import io.millrace.cli.Millrace;
import io.millrace.job.JobOptions;
import io.millrace.job.JobSettings;
import io.millrace.model.ModelException;
import io.millrace.operators.Spread;
import io.millrace.operators.Workers;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.CoreOptions;
import org.apache.flink.configuration.GlobalConfiguration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import picocli.CommandLine;

class PlanCommandTest {
  private static final String LOADED =
      "--kv-cache-dtype fp8 --hardware p5 --input-tokens 3000 --output-tokens 149 --concurrency 64";

  private final StringWriter out = new StringWriter();

  @TempDir Path folder;

  @Test
  void theJobTakesTheFileAndServeTheFlags() {
    JobSettings job = planned(Shapes.folder("llama-70b").resolve("config.json"), LOADED);

    assertThat(job.workers())
        .isEqualTo(new Workers(6, 1, false, 144, true, Spread.NONE, new Spread(2, 1)));
    assertThat(job.model().fp8Kv()).isTrue();
    assertThat(job.model().contextTokens()).isEqualTo(41_984);
    assertThat(out.toString())
        .contains(
            "> prefill 6 x 1, decode 1 x 2",
            "4 TaskManagers of 2 GPUs",
            "not been measured on several");
    String serve = out.toString().replaceAll("(?s).*millrace (serve .*)", "$1").strip();
    var parser = new CommandLine(Millrace.class).setCaseInsensitiveEnumValuesAllowed(true);
    assertThatCode(() -> parser.parseArgs(serve.split(" ", -1))).doesNotThrowAnyException();
  }

  @Test
  void aSlowerSplitThatWasAskedForIsSaidToBeSlower() {
    JobSettings job = planned(Shapes.folder("llama-70b"), "--hardware p5 --gpus 4 --layout split");
    assertThat(job.workers().shared()).isFalse();
    assertThat(out.toString())
        .containsPattern("shared layout takes \\d+% less time .* --layout rules it out");
  }

  @Test
  void aNameThatYamlWouldMisreadSurvives() throws IOException {
    Path odd = Files.createDirectory(folder.resolve("it's: #1"));
    Files.copy(Shapes.folder("llama-8b").resolve("config.json"), odd.resolve("config.json"));
    JobSettings job = planned(odd, "--hardware H200 --quantize fp8");

    assertThat(job.model().name()).isEqualTo(odd.toString());
    assertThat(job.model().fp8Weights()).isTrue();
    assertThat(job.workers().shared()).isTrue();
    assertThat(out.toString()).contains("Use the shared layout, on 1 worker of 1 GPU.");
  }

  @Test
  void expertsThatOverflowANodeAreSpreadOverTwo() {
    JobSettings job = planned(Shapes.folder("deepseek-v3"), "--hardware ml.p5.48xlarge --nodes 2");
    assertThat(job.workers().decodeSpread()).isEqualTo(new Spread(8, 2));
    assertThat(job.workers().decode()).isEqualTo(2);
  }

  /** Each begins with a command. The operator derives the parallelism from the replicas. */
  @ParameterizedTest
  @CsvSource({
    "llama-70b-latency, llama-70b",
    "llama-70b-throughput, llama-70b",
    "deepseek-v3, deepseek-v3"
  })
  void anOverlayIsWhatItsCommandPlans(String overlay, String shape) throws IOException {
    String text =
        Files.readString(
            Shapes.ROOT.resolve(
                "flink-deployments/overlays/%s/kustomization.yaml".formatted(overlay)));
    String command =
        text.lines()
            .filter(line -> line.startsWith("#   "))
            .map(line -> line.substring(1).strip())
            .collect(Collectors.joining(" "));
    var deployed = new Configuration().set(JobOptions.WORKERS_FROM_PARALLELISM, true);
    Pattern.compile("(?m)^ {10}([\\w.-]+): \"?([^\"\n]+)")
        .matcher(text)
        .results()
        .forEach(setting -> deployed.setString(setting.group(1), setting.group(2)));
    String start = "millrace plan --model %s ".formatted(deployed.get(JobOptions.MODEL));
    assertThat(command).startsWith(start);
    deployed.set(JobOptions.MODEL, Shapes.folder(shape).toString());
    deployed.set(
        CoreOptions.DEFAULT_PARALLELISM, Integer.parseInt(deployed.toMap().get("replicas")));

    JobSettings planned = planned(Shapes.folder(shape), command.substring(start.length()));
    JobSettings job = JobSettings.from(deployed);
    assertThat(job.model()).isEqualTo(planned.model());
    assertThat(job.workers()).isEqualTo(planned.workers());
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          llama-8b    | --hardware a100                                | Give h100, h200, p5
          llama-8b    | --hardware p5 --gpus 2 --nodes 2               | --gpus or --nodes, not both
          llama-8b    | --hardware p5 --gpus 0                         | --gpus must be at least 1
          llama-8b    | --hardware p5 --nodes 2147483647               | Plan for at most 1024
          llama-8b    | --hardware p5 --rate NaN                       | --rate must be above 0
          llama-8b    | --hardware p5 --rate 1 --concurrency 1         | --concurrency or --rate, not both
          llama-8b    | --hardware p5 --output-tokens -1               | --output-tokens must be at least 1
          llama-8b    | --hardware p5 --input-tokens 2147483647        | the model's context is 131072
          llama-8b    | --hardware p5 --max-model-len 1999             | from a request's 2000 tokens
          llama-8b    | --hardware h100 --layout split                 | needs 2 GPUs
          llama-8b    | --hardware h100 --rate 1000                    | 1 H100 can answer about 8.
          llama-8b    | --hardware h100 --between-tokens-ms 1          | No layout meets the goals
          llama-70b   | --hardware h100 --max-model-len 131072         | It fits on 2 H100, or on 1 H200.
          llama-70b   | --hardware h100 --max-model-len 32768          | or with --quantize fp8 --kv-cache-dtype fp8
          deepseek-v3 | --hardware p5                                  | It fits on 16 H100, or on 8 H200.
          """)
  void whatCannotBePlannedIsExplainedAndWritesNothing(String shape, String flags, String message) {
    assertThatThrownBy(() -> planned(Shapes.folder(shape), flags))
        .isInstanceOf(CommandException.class)
        .hasMessageContaining(message);
    assertThat(folder).isEmptyDirectory();
  }

  @Test
  void aShapeThatNoKernelServesIsRefused() throws IOException {
    String config = Files.readString(Shapes.folder("llama-8b").resolve("config.json"));
    Files.writeString(folder.resolve("config.json"), config.replace("{", "{\"head_dim\": 96, "));
    assertThatThrownBy(() -> planned(folder, "--hardware h100"))
        .isInstanceOf(ModelException.class)
        .hasMessageContaining("96");
  }

  /** As Flink reads the file. */
  private JobSettings planned(Path model, String flags) {
    var arguments = new ArrayList<>(List.of(flags.split(" ", -1)));
    arguments.addAll(
        List.of("--model", model.toString(), "--output", folder.resolve("config.yaml").toString()));
    var command = new PlanCommand();
    new CommandLine(command)
        .setCaseInsensitiveEnumValuesAllowed(true)
        .setOut(new PrintWriter(out))
        .parseArgs(arguments.toArray(String[]::new));
    command.run();
    return JobSettings.from(GlobalConfiguration.loadConfiguration(folder.toString()));
  }
}
