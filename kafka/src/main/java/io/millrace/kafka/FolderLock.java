package io.millrace.kafka;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;

/** One broker's claim on its folder. Kafka takes its own lock only after it has begun to write. */
final class FolderLock implements AutoCloseable {
  private final FileChannel file;

  private FolderLock(FileChannel file) {
    this.file = file;
  }

  static FolderLock take(Path folder) {
    try {
      Files.createDirectories(folder);
      FileChannel file =
          FileChannel.open(
              folder.resolve("lock"), StandardOpenOption.CREATE, StandardOpenOption.WRITE);
      if (!tryLock(file)) {
        file.close();
        throw new KafkaSetupException(
            "Another broker is using %s. Stop it, or choose another folder with --data-dir."
                .formatted(folder));
      }
      return new FolderLock(file);
    } catch (IOException e) {
      throw new KafkaSetupException(
          "Kafka cannot write to the folder %s (%s). Choose another with --data-dir."
              .formatted(folder, e),
          e);
    }
  }

  private static boolean tryLock(FileChannel file) throws IOException {
    try {
      return file.tryLock() != null;
    } catch (OverlappingFileLockException _) {
      return false;
    }
  }

  @Override
  public void close() {
    try {
      file.close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
