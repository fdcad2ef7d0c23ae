package io.millrace.model;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;

/** The oracle's small checkpoints, and edited copies of them. */
final class Fixtures {
  private Fixtures() {}

  static Path tiny(String name) {
    return Path.of(System.getProperty("millrace.root"), "oracle", "tiny", name);
  }

  /** Copies a checkpoint, with the JSON {@code fields} set in its configuration. */
  static Path copy(String name, Path folder, String fields) throws IOException {
    Files.createDirectories(folder);
    try (Stream<Path> files = Files.list(tiny(name))) {
      for (Path file : files.toList()) {
        Files.copy(file, folder.resolve(file.getFileName()));
      }
    }
    Path file = folder.resolve("config.json");
    ObjectNode config = (ObjectNode) Config.JSON.readTree(file.toFile());
    config.setAll((ObjectNode) Config.JSON.readTree("{" + fields + "}"));
    Files.writeString(file, config.toString());
    return folder;
  }

  static ModelFolder open(Path folder) {
    return ModelFolder.resolve(folder.toString());
  }

  static void assertRefused(ThrowingCallable action, String... words) {
    assertThatThrownBy(action)
        .isInstanceOf(ModelException.class)
        .hasMessageContainingAll(words)
        .hasMessageNotContaining("\n");
  }
}
