package io.millrace.cli.bench;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.millrace.cli.CommandException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;

/** Reads real prompts from JSON Lines. */
final class PromptFile {
  private static final ObjectMapper JSON =
      new ObjectMapper().enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS);

  private PromptFile() {}

  static List<Prompt> read(Path file) {
    List<String> lines;
    try {
      lines = Files.readAllLines(file);
    } catch (IOException e) {
      throw new CommandException("Cannot read prompts from %s: %s".formatted(file, e));
    }
    List<Prompt> prompts =
        IntStream.range(0, lines.size())
            .filter(index -> !lines.get(index).isBlank())
            .mapToObj(index -> parse(lines.get(index), "Line %d of %s".formatted(index + 1, file)))
            .toList();
    if (prompts.isEmpty()) {
      throw new CommandException(file + " has no prompts.");
    }
    return prompts;
  }

  private static Prompt parse(String line, String place) {
    JsonNode json;
    try {
      json = JSON.readTree(line);
    } catch (JsonProcessingException _) {
      throw new CommandException(place + " is not JSON. Write one object on each line.");
    }
    JsonNode text = json.path("prompt");
    JsonNode messages = json.path("messages");
    if (text.isTextual() && !text.textValue().isEmpty() && messages.isMissingNode()) {
      return new Prompt.Text(text.textValue());
    }
    boolean chat = messages.isArray() && !messages.isEmpty() && text.isMissingNode();
    if (chat && messages.valueStream().allMatch(JsonNode::isObject)) {
      return new Prompt.Chat(JSON.convertValue(messages, new TypeReference<>() {}));
    }
    throw new CommandException(
        place + " must have either \"prompt\", a text, or \"messages\", a list of objects.");
  }
}
