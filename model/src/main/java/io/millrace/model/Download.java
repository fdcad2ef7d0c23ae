package io.millrace.model;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import io.millrace.model.HubClient.RemoteFile;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.security.DigestOutputStream;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.time.Duration;
import java.util.HexFormat;
import me.tongfei.progressbar.ProgressBar;
import me.tongfei.progressbar.ProgressBarBuilder;
import me.tongfei.progressbar.ProgressBarStyle;

/** Brings one file from the hub. It appears under its name only when whole and verified. */
record Download(HubClient hub, RemoteFile file, Path target) {
  private static final int MIB = 1 << 20;
  private static final long QUIET_BYTES = 16L * MIB;
  private static final int TRIES_WITHOUT_PROGRESS = 3;

  /** Continues any earlier attempt. The caller holds the file's lock. */
  void run() throws IOException {
    // Not huggingface_hub's name for it: its kind of file lock and Java's do not see each other.
    Path partial = target.resolveSibling(file.hash() + ".millrace.incomplete");
    try (FileChannel channel = FileChannel.open(partial, CREATE, WRITE)) {
      requireSpace(file.bytes() - channel.size());
      complete(channel);
      channel.force(false);
    }
    if (!hash(partial).equals(file.hash())) {
      Files.delete(partial);
      throw new ModelException(
          "%s of %s did not match its checksum and was discarded; try again"
              .formatted(file.name(), hub.model()));
    }
    Files.move(partial, target, StandardCopyOption.ATOMIC_MOVE);
  }

  private void requireSpace(long needed) throws IOException {
    long free = Files.getFileStore(target.getParent()).getUsableSpace();
    if (free < needed) {
      throw new ModelException(
          "%s of %s needs %d MiB, but %s has %d free; make room or set HF_HOME"
              .formatted(
                  file.name(), hub.model(), needed / MIB, hub.settings().cache(), free / MIB));
    }
  }

  private void complete(FileChannel channel) throws IOException {
    long furthest = channel.size();
    int tries = 0;
    while (channel.size() < file.bytes()) {
      try {
        append(channel);
      } catch (IOException e) {
        tries = channel.size() > furthest ? 0 : tries + 1;
        furthest = Math.max(furthest, channel.size());
        if (tries == TRIES_WITHOUT_PROGRESS) {
          throw e;
        }
      }
    }
  }

  private void append(FileChannel channel) throws IOException {
    HubClient.Body body = hub.read(file, channel.size());
    try (InputStream in = withProgress(body)) {
      in.transferTo(
          Channels.newOutputStream(channel.truncate(body.start()).position(body.start())));
    }
    if (channel.size() < file.bytes()) {
      throw new IOException("the reply ended at byte " + channel.size() + " of " + file.bytes());
    }
  }

  private InputStream withProgress(HubClient.Body body) {
    if (file.bytes() < QUIET_BYTES) {
      return body.bytes();
    }
    return ProgressBar.wrap(
        body.bytes(),
        new ProgressBarBuilder()
            .setTaskName(file.name())
            .setInitialMax(file.bytes())
            .startsFrom(body.start(), Duration.ZERO)
            .setUnit(" MiB", MIB)
            .setStyle(ProgressBarStyle.ASCII));
  }

  private String hash(Path path) throws IOException {
    boolean git = file.hash().length() == 40;
    try (InputStream in = Files.newInputStream(path)) {
      MessageDigest digest = MessageDigest.getInstance(git ? "SHA-1" : "SHA-256");
      if (git) {
        digest.update(("blob " + file.bytes() + "\0").getBytes(US_ASCII));
      }
      in.transferTo(new DigestOutputStream(OutputStream.nullOutputStream(), digest));
      return HexFormat.of().formatHex(digest.digest());
    } catch (NoSuchAlgorithmException e) {
      throw new AssertionError("Every JVM has SHA-1 and SHA-256", e);
    }
  }
}
