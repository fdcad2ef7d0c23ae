package io.millrace.cpu;

import com.sun.management.OperatingSystemMXBean;
import io.millrace.engine.backend.DeviceException;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** How much more memory the process may use. Cached files, mapped weights too, count as free. */
final class AvailableMemory {
  private record Cgroups(String mount, String limitFile, List<String> usedFields) {}

  private static final Cgroups V1 =
      new Cgroups(
          "sys/fs/cgroup/memory", "memory.limit_in_bytes", List.of("total_rss", "total_shmem"));
  private static final Cgroups V2 =
      new Cgroups("sys/fs/cgroup", "memory.max", List.of("anon", "shmem"));

  private AvailableMemory() {}

  static long bytes() {
    return bytes(Path.of("/"));
  }

  static long bytes(Path root) {
    Path meminfo = root.resolve("proc/meminfo");
    if (!Files.exists(meminfo)) {
      // Other systems report only unused memory, which their file caches keep near zero.
      return ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class).getTotalMemorySize()
          / 2;
    }
    try {
      long least = 1024 * sum(meminfo, List.of("MemAvailable:"));
      Path groups = root.resolve("proc/self/cgroup");
      for (String line : Files.exists(groups) ? Files.readAllLines(groups) : List.<String>of()) {
        String[] fields = line.split(":", 3);
        if (fields[1].isEmpty() || fields[1].contains("memory")) {
          least = Math.min(least, room(root, fields[1].isEmpty() ? V2 : V1, fields[2]));
        }
      }
      return Math.max(0, least);
    } catch (IOException e) {
      throw new DeviceException("Cannot tell how much memory is free: " + e, e);
    }
  }

  /** Every ancestor's limit holds too. In a container only the mount itself may be visible. */
  private static long room(Path root, Cgroups kind, String name) throws IOException {
    Path mount = root.resolve(kind.mount());
    long least = Long.MAX_VALUE;
    for (Path group = Path.of(mount + name);
        group != null && group.startsWith(mount);
        group = group.getParent()) {
      Path file = group.resolve(kind.limitFile());
      String limit = Files.exists(file) ? Files.readString(file).strip() : "max";
      if (!limit.equals("max")) {
        long used = sum(group.resolve("memory.stat"), kind.usedFields());
        least = Math.min(least, Long.parseLong(limit) - used);
      }
    }
    return least;
  }

  private static long sum(Path table, List<String> fields) throws IOException {
    if (!Files.exists(table)) {
      return 0;
    }
    return Files.readAllLines(table).stream()
        .map(line -> line.split("\\s+"))
        .filter(words -> fields.contains(words[0]))
        .mapToLong(words -> Long.parseLong(words[1]))
        .sum();
  }
}
