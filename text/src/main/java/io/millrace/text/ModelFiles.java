package io.millrace.text;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.MissingNode;
import io.millrace.model.ModelException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;

/** Reads a model's optional files, and reports a broken one in one line. */
final class ModelFiles {
  private static final ObjectMapper JSON = new ObjectMapper();

  private ModelFiles() {}

  static Optional<String> text(Path file) {
    try {
      return Files.exists(file) ? Optional.of(Files.readString(file)) : Optional.empty();
    } catch (IOException e) {
      throw unusable(file, e);
    }
  }

  static JsonNode json(Path file) {
    try {
      return Files.exists(file) ? JSON.readTree(file.toFile()) : MissingNode.getInstance();
    } catch (IOException e) {
      throw unusable(file, e);
    }
  }

  static ModelException unusable(Path file, Exception cause) {
    String reason =
        switch (cause) {
          case JsonProcessingException e -> "its JSON is broken: " + e.getOriginalMessage();
          case IOException e -> e.toString();
          default -> String.valueOf(cause.getMessage());
        };
    return new ModelException("Cannot use " + file + ": " + reason.replace('\n', ' '), cause);
  }
}
