package io.millrace.testkit;

import java.nio.file.Path;
import java.util.Objects;

/** Finds the oracle's data, which stays in the repository and out of every jar. */
final class OracleFiles {
  private OracleFiles() {}

  static Path resolve(String path) {
    String root =
        Objects.requireNonNull(
            System.getProperty("millrace.root"), "Set -Dmillrace.root to the repository's root");
    return Path.of(root, "oracle", path);
  }
}
