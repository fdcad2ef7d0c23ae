package io.millrace.job.local;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ExternalizedCheckpointRetention;
import org.apache.flink.configuration.StateRecoveryOptions;
import org.apache.flink.core.execution.RecoveryClaimMode;

/** Keeps a local job's checkpoints, so that the next job takes up what the last left unfinished. */
record CheckpointFolder(Path path) {
  private static final String PREFIX = "chk-";

  void configure(Configuration config) throws IOException {
    Files.createDirectories(path);
    config
        .set(CheckpointingOptions.CHECKPOINTS_DIRECTORY, "file://" + path.toAbsolutePath())
        .set(CheckpointingOptions.CREATE_CHECKPOINT_SUB_DIR, false)
        .set(
            CheckpointingOptions.EXTERNALIZED_CHECKPOINT_RETENTION,
            ExternalizedCheckpointRetention.RETAIN_ON_CANCELLATION)
        .set(StateRecoveryOptions.RESTORE_MODE, RecoveryClaimMode.CLAIM);
    latest()
        .ifPresent(folder -> config.set(StateRecoveryOptions.SAVEPOINT_PATH, "file://" + folder));
  }

  private Optional<Path> latest() throws IOException {
    try (Stream<Path> folders = Files.list(path.toAbsolutePath())) {
      return folders
          .filter(folder -> folder.getFileName().toString().matches(PREFIX + "\\d+"))
          .filter(folder -> Files.exists(folder.resolve("_metadata")))
          .max(Comparator.comparingLong(CheckpointFolder::number));
    }
  }

  private static long number(Path folder) {
    return Long.parseLong(folder.getFileName().toString().substring(PREFIX.length()));
  }
}
