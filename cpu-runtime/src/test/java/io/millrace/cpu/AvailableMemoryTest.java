package io.millrace.cpu;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class AvailableMemoryTest {
  @TempDir Path root;

  @BeforeEach
  void describeTheHost() throws IOException {
    write("proc/meminfo", "MemTotal:  900 kB\nMemFree:  10 kB\nMemAvailable:   500 kB\n");
  }

  @Test
  void withoutALimitTheHostDecides() throws IOException {
    write("proc/self/cgroup", "0::/\n");
    write("sys/fs/cgroup/memory.max", "max\n");
    assertThat(AvailableMemory.bytes(root)).isEqualTo(500 * 1024);
  }

  @Test
  void anAncestorsLimitHoldsAndCachedFilesAreFree() throws IOException {
    write("proc/self/cgroup", "0::/pod/app\n");
    write("sys/fs/cgroup/pod/app/memory.max", "max\n");
    write("sys/fs/cgroup/pod/memory.max", "9000\n");
    write("sys/fs/cgroup/pod/memory.stat", "anon 2000\nfile 6000\nshmem 500\nanon_thp 7\n");
    assertThat(AvailableMemory.bytes(root)).isEqualTo(6500);
  }

  @Test
  void aVersionOneContainerSeesItsLimitAtTheMount() throws IOException {
    write("proc/self/cgroup", "5:cpu,cpuacct:/docker/a\n4:memory:/docker/a\n0::/\n");
    write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9000\n");
    write("sys/fs/cgroup/memory/memory.stat", "rss 1\ntotal_cache 5000\ntotal_rss 3000\n");
    assertThat(AvailableMemory.bytes(root)).isEqualTo(6000);
  }

  private void write(String path, String text) throws IOException {
    Files.createDirectories(root.resolve(path).getParent());
    Files.writeString(root.resolve(path), text);
  }
}
