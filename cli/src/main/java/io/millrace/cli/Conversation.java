package io.millrace.cli;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.PrintWriter;
import org.jspecify.annotations.Nullable;

/** A chat and its history. Answers go to {@code out} as they come, and remarks to {@code err}. */
final class Conversation {
  private final OpenAiClient client;
  private final PrintWriter out;
  private final PrintWriter err;
  private final ObjectNode request;
  private final ArrayNode history;

  Conversation(
      OpenAiClient client,
      ObjectNode settings,
      @Nullable String system,
      PrintWriter out,
      PrintWriter err) {
    this.client = client;
    this.out = out;
    this.err = err;
    request = settings.deepCopy().put("stream", true);
    history = request.putArray("messages");
    if (system != null) {
      remember("system", system);
    }
  }

  /** Prompts for each turn, and goes on after one that fails. */
  void withPerson(BufferedReader in) throws IOException {
    for (String line = ask(in); line != null; line = ask(in)) {
      try {
        say(line);
      } catch (CommandException e) {
        err.println(e.getMessage());
      }
    }
    out.println();
  }

  /** Prints only the answers, and stops at the first failure. */
  void withPipe(BufferedReader in) throws IOException {
    for (String line = in.readLine(); line != null && !out.checkError(); line = in.readLine()) {
      say(line);
    }
  }

  private @Nullable String ask(BufferedReader in) throws IOException {
    out.append("\n> ").flush();
    return in.readLine();
  }

  private void say(String line) {
    if (line.isBlank()) {
      return;
    }
    remember("user", line);
    Answer answer = new Answer();
    try {
      client.stream("/v1/chat/completions", request, chunk -> answer.add(chunk.at("/choices/0")));
    } catch (CommandException e) {
      history.remove(history.size() - 1);
      if (!answer.text.isEmpty()) {
        out.println();
      }
      throw e;
    }
    out.println();
    if (answer.cutOff) {
      err.println("(The answer reached its token limit.)");
    }
    remember("assistant", answer.text.toString());
  }

  private void remember(String role, String content) {
    history.addObject().put("role", role).put("content", content);
  }

  private final class Answer {
    final StringBuilder text = new StringBuilder();
    boolean cutOff;

    void add(JsonNode choice) {
      String piece = choice.at("/delta/content").asText("");
      text.append(piece);
      out.append(TerminalText.inert(piece)).flush();
      cutOff |= choice.path("finish_reason").asText().equals("length");
    }
  }
}
