package io.millrace.cli.bench;

import static io.millrace.cli.ScriptedEndpoint.events;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.millrace.cli.CommandException;
import io.millrace.cli.ScriptedEndpoint;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import picocli.CommandLine;

class BenchCommandTest {
  private static final String TOKEN = "{'choices':[{'text':'a'}]}";
  private static final String END = "{'choices':[{'text':'','finish_reason':'length'}]}";

  private final StringWriter table = new StringWriter();
  @TempDir Path folder;

  @Test
  void listsGiveSeveralWorkloadsInATableAndInJson() throws IOException {
    try (var server = new ScriptedEndpoint(_ -> events(TOKEN, TOKEN, END, "[DONE]"))) {
      bench(server, "--input-tokens 5,7 --output-tokens 2 --concurrency 1,3 --requests 4");

      assertThat(server.requests.stream().map(request -> request.get("prompt").size()))
          .containsExactly(5, 5, 5, 5, 5, 7, 7, 7, 7, 7, 7, 7);
      assertThat(server.requests)
          .doesNotHaveDuplicates()
          .allMatch(request -> request.get("ignore_eos").asBoolean());
      assertThat(table.toString()).startsWith("tiny at " + server.url()).hasLineCount(5);
      JsonNode second = figures().at("/measurements/1");
      assertThat(second.at("/workload/concurrency").asInt()).isEqualTo(3);
      assertThat(second.get("completed").asInt()).isEqualTo(4);
      assertThat(second.at("/second_token_ms/p99").isNumber()).isTrue();
      assertThat(second.get("between_tokens_ms").isNull()).isTrue();
    }
  }

  @Test
  void serversOwnCountDecidesWhetherAnAnswerIsWhole() throws IOException {
    String usage = "{'choices':[],'usage':{'completion_tokens':3}}";
    try (var server = new ScriptedEndpoint(_ -> events(TOKEN, usage, "[DONE]"))) {
      bench(server, "--output-tokens 3 --requests 2");
      assertThat(figures().at("/measurements/0/completed").asInt()).isEqualTo(2);
    }
  }

  @Test
  void failedAndShortRequestsAreCountedAndFailTheRun() throws IOException {
    List<String> answers =
        List.of(
            events(TOKEN, TOKEN, "[DONE]"),
            events(TOKEN, END, "[DONE]"),
            "{'error':{'message':'full'}}");
    AtomicInteger calls = new AtomicInteger();
    try (var server = new ScriptedEndpoint(_ -> answers.get(calls.getAndIncrement() % 3))) {
      assertThatThrownBy(() -> bench(server, "--output-tokens 2 --requests 5 --warmup 0"))
          .isInstanceOf(CommandException.class)
          .hasMessageStartingWith("1 requests failed and 2 were cut short.")
          .hasMessageEndingWith("full");
      assertThat(figures().at("/measurements/0/completed").asInt()).isEqualTo(2);
    }
  }

  @Test
  void senselessWorkloadsAreRefusedBeforeAnyRequest() throws IOException {
    try (var server = new ScriptedEndpoint(_ -> "")) {
      assertThatThrownBy(() -> bench(server, "--input-tokens 1,2,3 --concurrency 1,2"))
          .hasMessageContaining("--concurrency has 2 values for 3 workloads");
      assertThatThrownBy(() -> bench(server, "--output-tokens 0"))
          .hasMessageContaining("at least 1");
      assertThatThrownBy(() -> bench(server, "--concurrency 8 --requests 2"))
          .hasMessageContaining("too few");
      assertThat(server.requests).isEmpty();
    }
  }

  private void bench(ScriptedEndpoint server, String flags) {
    List<String> arguments = new ArrayList<>(List.of(flags.split(" ", -1)));
    arguments.addAll(
        List.of("--url", server.url(), "--json", folder.resolve("out.json").toString()));
    BenchCommand command = new BenchCommand();
    new CommandLine(command)
        .setOut(new PrintWriter(table))
        .parseArgs(arguments.toArray(String[]::new));
    command.run();
  }

  private JsonNode figures() throws IOException {
    return new ObjectMapper().readTree(folder.resolve("out.json").toFile());
  }
}
