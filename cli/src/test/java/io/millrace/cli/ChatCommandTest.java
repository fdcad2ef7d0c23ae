package io.millrace.cli;

import static io.millrace.cli.ScriptedEndpoint.events;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintStream;
import java.io.PrintWriter;
import java.io.StringReader;
import java.io.StringWriter;
import org.junit.jupiter.api.Test;
import picocli.CommandLine;

class ChatCommandTest {
  @Test
  void pipedLinesAreTurnsOfOneConversation() throws IOException {
    try (var server = new ScriptedEndpoint(_ -> events(piece("닭"), piece(" 🦩"), "[DONE]"))) {
      String printed =
          chat(
              "é\r\n\nMore\n",
              "--url",
              server.url() + "/v1/",
              "--system",
              "Be brief",
              "--api-key",
              "k",
              "--max-tokens",
              "9");

      assertThat(printed).isEqualTo("닭 🦩\n닭 🦩\n");
      JsonNode last = server.requests.getLast();
      assertThat(last.findValuesAsText("role"))
          .containsExactly("system", "user", "assistant", "user");
      assertThat(last.findValuesAsText("content")).containsExactly("Be brief", "é", "닭 🦩", "More");
      assertThat(last.get("max_tokens").asInt()).isEqualTo(9);
      assertThat(last.has("temperature")).isFalse();
      assertThat(server.authorization).isEqualTo("Bearer k");
    }
  }

  @Test
  void modelOutputCannotCommandTheTerminal() throws IOException {
    String hostile =
        events(piece("a\\u001b"), piece("[2J\\u009b\\u0007\\r\\b\\u007f\\tb\\n"), "[DONE]");
    try (var server = new ScriptedEndpoint(_ -> hostile)) {
      assertThat(chat("Hi", "--url", server.url())).isEqualTo("a[2J\tb\n\n");
    }
  }

  @Test
  void refusalsAndBrokenStreamsAreOneLine() throws IOException {
    assertFails("{'error':{'message':'too\\n\\u001blong'}}", "answered 400: too long");
    assertFails(events(piece("a"), "{'error':{'message':'broken'}}", "[DONE]"), "failed: broken");
    assertFails(events(piece("a")), "ended before it was complete.");
  }

  @Test
  void personGoesOnAfterAFailedTurnWhichIsForgotten() throws IOException {
    StringWriter remarks = new StringWriter();
    try (var server =
            new ScriptedEndpoint(
                request ->
                    request.toString().contains("bad")
                        ? "{'error':{'message':'no'}}"
                        : events(piece("ok"), "[DONE]"));
        var client = new OpenAiClient(server.url(), null)) {
      new Conversation(
              client,
              JsonNodeFactory.instance.objectNode(),
              null,
              new PrintWriter(new StringWriter()),
              new PrintWriter(remarks))
          .withPerson(new BufferedReader(new StringReader("bad\ngood\n")));

      assertThat(remarks.toString()).contains("400: no");
      assertThat(server.requests.getLast().findValuesAsText("content")).containsExactly("good");
    }
  }

  @Test
  void missingServerOrBadAddressSaysWhatToDo() throws IOException {
    String url;
    try (var gone = new ScriptedEndpoint(_ -> "")) {
      url = gone.url();
    }
    assertThatThrownBy(() -> chat("Hi", "--url", url))
        .isInstanceOf(CommandException.class)
        .hasMessage("No server answers at %s. Start one with 'millrace serve', or set --url.", url);
    assertThatThrownBy(() -> chat("Hi", "--url", "not a url"))
        .hasMessageContaining("--url must look like");
  }

  private static void assertFails(String answer, String ending) throws IOException {
    try (var server = new ScriptedEndpoint(_ -> answer)) {
      assertThatThrownBy(() -> chat("Hi", "--url", server.url()))
          .isInstanceOf(CommandException.class)
          .hasMessageEndingWith(ending);
    }
  }

  private static String piece(String content) {
    return "{'choices':[{'delta':{'content':'" + content + "'}}]}";
  }

  private static String chat(String input, String... arguments) throws IOException {
    InputStream in = System.in;
    PrintStream out = System.out;
    ByteArrayOutputStream printed = new ByteArrayOutputStream();
    try {
      System.setIn(new ByteArrayInputStream(input.getBytes(UTF_8)));
      System.setOut(new PrintStream(printed, true, UTF_8));
      CommandLine.populateCommand(new ChatCommand(), arguments).call();
      return printed.toString(UTF_8);
    } finally {
      System.setIn(in);
      System.setOut(out);
    }
  }
}
