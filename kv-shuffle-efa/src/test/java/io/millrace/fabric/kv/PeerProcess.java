package io.millrace.fabric.kv;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.millrace.engine.transport.Port;
import io.millrace.engine.transport.Transport;
import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * A port with filled pages in a JVM of its own. Sent an address, it echoes it, and if that port has
 * pages like its own, pulls them for ever.
 */
final class PeerProcess implements AutoCloseable {
  static final int PAGES = 64;
  static final int PAGE_KIB = 512;

  private static volatile int[] sometimesNull = {1};

  final Process process;
  final String address;

  PeerProcess(String provider, String path) throws IOException {
    process =
        java(PeerProcess.class, provider, path)
            .redirectError(ProcessBuilder.Redirect.DISCARD)
            .start();
    address = process.inputReader(UTF_8).readLine();
  }

  static ProcessBuilder java(Class<?> main, String... arguments) {
    var builder =
        new ProcessBuilder(
            Path.of(System.getProperty("java.home"), "bin", "java").toString(),
            "--enable-native-access=ALL-UNNAMED",
            "-XX:TieredStopAtLevel=1",
            "-XX:+UseSerialGC",
            "-cp",
            System.getProperty("java.class.path"),
            main.getName());
    builder.command().addAll(List.of(arguments));
    return builder;
  }

  /** Lets the peer catch null dereferences, close its port, and exit. */
  int finish() throws IOException, InterruptedException {
    process.getOutputStream().close();
    return process.waitFor();
  }

  void signal(String name) throws IOException, InterruptedException {
    new ProcessBuilder("sh", "-c", "kill -" + name + " " + process.pid()).start().waitFor();
  }

  @Override
  public void close() {
    process.destroyForcibly().onExit().join();
    for (File left : Ports.sharedFilesOf(address)) {
      left.delete();
    }
  }

  public static void main(String[] arguments) throws IOException {
    Pages pages = new Pages(PAGES, PAGE_KIB).filled();
    var self = new CompletableFuture<Port>();
    try (Port port =
        Transport.load()
            .open(
                new Transport.Settings(arguments[0], "127.0.0.1", Ports.PATIENT),
                pages.as(arguments[1]),
                message -> {
                  String peer = new String(message, UTF_8);
                  var _ = self.join().send(peer, message);
                  pullForEver(self.join(), peer);
                })) {
      self.complete(port);
      System.out.println(port.address());
      System.in.readAllBytes();
      if (nullPointersCaught() != 100) {
        System.exit(3);
      }
    }
  }

  private static void pullForEver(Port port, String peer) {
    int[] all = Pages.range(0, PAGES);
    var _ = port.pull(peer, all, all).thenRun(() -> pullForEver(port, peer));
  }

  /** The JVM finds these by SIGSEGV, so a handler left by libfabric would end the process. */
  private static int nullPointersCaught() {
    int caught = 0;
    for (int i = 0; i < 1_000_000; i++) {
      sometimesNull = i % 10_000 == 0 ? null : new int[1];
      try {
        caught += sometimesNull.length - 1;
      } catch (NullPointerException _) {
        caught++;
      }
    }
    return caught;
  }
}
