package io.millrace.cli.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.millrace.cli.CommandException;
import io.millrace.engine.transport.Port;
import io.millrace.fabric.ofi.Domain;
import io.millrace.fabric.ofi.Provider;
import io.millrace.fabric.ofi.Queue;
import io.millrace.fabric.ofi.Region;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * The fabric benchmark's second process. It offers the cargo on a port and on a bare queue, and
 * ends with its input. Each byte of input starts or stops the polling of that queue.
 */
final class CargoSender implements AutoCloseable {
  private static final int EXIT_SECONDS = 5;

  final String portAddress;
  final byte[] queueName;
  final Region.Remote start;

  private final Process process;

  CargoSender(Cargo cargo) throws IOException {
    process =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "--enable-native-access=ALL-UNNAMED",
                "-Xmx128m",
                "-Xlog:disable",
                "-cp",
                System.getProperty("java.class.path"),
                CargoSender.class.getName(),
                cargo.provider().name(),
                Long.toString(cargo.bytes()),
                Integer.toString(cargo.pageKib()))
            .redirectError(ProcessBuilder.Redirect.INHERIT)
            .start();
    portAddress = readLine();
    queueName = HexFormat.of().parseHex(readLine());
    start = new Region.Remote(Long.parseLong(readLine()), Long.parseLong(readLine()));
  }

  /** Returns once it has started or stopped. Polling takes a core, which others need in between. */
  void togglePolling() throws IOException {
    process.getOutputStream().write(0);
    process.getOutputStream().flush();
    readLine();
  }

  @Override
  public void close() throws IOException {
    process.getOutputStream().close();
    process.onExit().completeOnTimeout(process, EXIT_SECONDS, TimeUnit.SECONDS).join();
    process.destroyForcibly();
  }

  private String readLine() throws IOException {
    String line = process.inputReader(UTF_8).readLine();
    if (line == null) {
      throw new CommandException("The sending process ended early. Its errors are above.");
    }
    return line;
  }

  public static void main(String[] arguments) throws IOException {
    var cargo =
        new Cargo(
            Provider.valueOf(arguments[0]),
            Long.parseLong(arguments[1]),
            Integer.parseInt(arguments[2]));
    MemorySegment pool = cargo.fill(Arena.global());
    try (Port port = cargo.openPort(pool);
        Domain domain = cargo.openDomain();
        Queue queue = domain.openQueue()) {
      Region.Remote start = domain.register(pool).remote();
      System.out.println(port.address());
      System.out.println(HexFormat.of().formatHex(queue.name()));
      System.out.println(start.address());
      System.out.println(start.key());
      while (System.in.read() >= 0) {
        pollUntilToggled(queue);
      }
    }
  }

  private static void pollUntilToggled(Queue queue) throws IOException {
    var toggled = new AtomicBoolean();
    var polling =
        CompletableFuture.runAsync(
            () -> {
              System.out.println("polling");
              while (!toggled.get()) {
                queue.poll((_, _, _) -> {});
              }
            });
    try {
      var _ = System.in.read();
    } finally {
      toggled.set(true);
      polling.join();
    }
    System.out.println("resting");
  }
}
