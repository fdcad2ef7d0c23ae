package io.millrace.job.local;

import io.millrace.job.JobException;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.ProcessBuilder.Redirect;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A JVM like this one that runs another main class, and does not outlive this one. */
public final class Child implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Child.class);

  private final String name;
  private final ProcessBuilder builder;
  private Process process;

  Child(String name, Class<?> main, List<String> arguments, Map<String, String> environment) {
    // In a session of its own, so that Ctrl-C reaches only the parent, which stops things in order.
    var command = new ArrayList<>(List.of("setsid"));
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(ManagementFactory.getRuntimeMXBean().getInputArguments());
    command.addAll(List.of("-cp", System.getProperty("java.class.path")));
    command.addAll(List.of(Child.class.getName(), main.getName()));
    command.addAll(arguments);
    this.name = name;
    builder = new ProcessBuilder(command).inheritIO().redirectInput(Redirect.PIPE);
    builder.environment().putAll(environment);
    process = spawn();
  }

  /** The child's side: runs the named class until the parent's end of standard input closes. */
  public static void main(String[] arguments) throws ReflectiveOperationException {
    Thread.ofPlatform()
        .daemon()
        .start(
            () -> {
              try {
                System.in.transferTo(OutputStream.nullOutputStream());
              } catch (IOException e) {
                LOG.debug("The parent is gone", e);
              }
              System.exit(0);
            });
    Object rest = Arrays.copyOfRange(arguments, 1, arguments.length);
    Class.forName(arguments[0]).getMethod("main", String[].class).invoke(null, rest);
  }

  /** A port that a child can listen on, again and again if it is restarted. */
  static int freePort() throws IOException {
    try (var socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      return socket.getLocalPort();
    }
  }

  /**
   * Starts it again if it has died, and says whether it had.
   *
   * @param starting whether nothing has worked yet, in which case a death throws
   */
  public boolean revive(boolean starting) {
    if (process.isAlive()) {
      return false;
    }
    String death = "The %s exited with status %d".formatted(name, process.exitValue());
    if (starting) {
      throw new JobException(death + " while it started");
    }
    LOG.warn("{}, and is started again", death);
    process = spawn();
    return true;
  }

  void askToStop() {
    process.destroy();
  }

  @Override
  public void close() {
    askToStop();
    process.onExit().completeOnTimeout(process, 15, TimeUnit.SECONDS).join();
    process.destroyForcibly().onExit().join();
  }

  private Process spawn() {
    try {
      Process started = builder.start();
      LOG.info("The {} is process {}", name, started.pid());
      return started;
    } catch (IOException e) {
      throw new JobException("The %s cannot be started: %s".formatted(name, e.getMessage()), e);
    }
  }
}
