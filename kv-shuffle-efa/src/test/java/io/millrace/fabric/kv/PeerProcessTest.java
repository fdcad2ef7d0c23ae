package io.millrace.fabric.kv;

import static io.millrace.fabric.kv.Pages.range;
import static io.millrace.fabric.kv.Ports.await;
import static io.millrace.fabric.kv.Ports.failureOf;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.fabric.kv.Ports.Worker;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(90)
class PeerProcessTest {
  /** Long enough for a cold JVM on a busy machine to answer. */
  private static final Duration DEADLINE = Duration.ofMillis(2500);

  private static final int[] ALL = range(0, PeerProcess.PAGES);

  private final Pages target = new Pages(PeerProcess.PAGES, PeerProcess.PAGE_KIB);

  @ParameterizedTest
  @CsvSource({"tcp, host", "shm, host", "shm, staged"})
  void anotherJvmServesPagesCatchesNullPointersAndLeavesNoFile(String provider, String path)
      throws Exception {
    try (PeerProcess peer = new PeerProcess(provider, path);
        Ports ports = new Ports(provider)) {
      Worker decode = ports.open(target.as(path));
      Worker router = ports.open(null);
      await(router.port().send(peer.address, router.address().getBytes(UTF_8)));
      assertThat(router.next()).asString(UTF_8).isEqualTo(router.address());
      await(decode.port().pull(peer.address, ALL, ALL));
      target.assertHoldsOnly(ALL, ALL);
      assertThat(peer.finish()).isZero();
      assertThat(Ports.sharedFilesOf(peer.address)).isEmpty();
    }
  }

  @ParameterizedTest
  @CsvSource({"tcp, host", "tcp, staged", "shm, host", "shm, staged"})
  void aKilledPeerFailsItsPullsAndOthersStillServe(String provider, String path) throws Exception {
    try (PeerProcess peer = new PeerProcess(provider, path);
        Ports ports = new Ports(provider)) {
      Worker decode = ports.open(target.as(path), DEADLINE);
      await(decode.port().pull(peer.address, ALL, ALL));
      peer.jvm.kill();
      failureOf(decode.port().pull(peer.address, ALL, ALL));

      CompletableFuture<Void> send = decode.port().send(peer.address, new byte[1]);
      target.bytes.fill((byte) 0);
      Worker other = ports.open(new Pages(2, PeerProcess.PAGE_KIB).filled().as(path));
      await(decode.port().pull(other.address(), range(0, 2), range(0, 2)));
      target.assertHoldsOnly(range(0, 2), range(0, 2));
      failureOf(send);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"tcp", "shm"})
  void aPeerKilledWhileItPullsLeavesThePagesToOthers(String provider) throws Exception {
    Pages source = new Pages(PeerProcess.PAGES, PeerProcess.PAGE_KIB).filled();
    try (PeerProcess peer = new PeerProcess(provider, "host");
        Ports ports = new Ports(provider)) {
      Worker prefill = ports.open(source.as("host"));
      await(prefill.port().send(peer.address, prefill.address().getBytes(UTF_8)));
      assertThat(prefill.next()).isNotEmpty();
      assertThat(peer.jvm.line()).isEqualTo("pulling");
      peer.jvm.kill();
      await(ports.open(target.as("host")).port().pull(prefill.address(), ALL, ALL));
      target.assertHoldsOnly(ALL, ALL);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"tcp", "shm"})
  void readsThatAStoppedPeerAnswersLateDoNotLand(String provider) throws Exception {
    try (PeerProcess peer = new PeerProcess(provider, "host");
        Ports ports = new Ports(provider)) {
      Worker decode = ports.open(target.as("host"), DEADLINE);
      await(decode.port().pull(peer.address, ALL, ALL));
      long reads = decode.rules().reads.get();
      peer.jvm.freeze();
      CompletableFuture<Void> pull = decode.port().pull(peer.address, ALL, ALL);
      if (provider.equals("tcp")) {
        failureOf(pull);
        assertThat(decode.rules().reads).hasValueGreaterThan(reads);
      } else {
        // On shm reads are posted only on our turn. If it was that, the first needs no peer.
        failureOf(pull.thenComposeAsync(_ -> decode.port().pull(peer.address, ALL, ALL)));
      }

      target.bytes.fill((byte) 0);
      peer.jvm.thaw();
      await(decode.port().pull(peer.address, range(63, 64), range(63, 64)));
      target.assertHoldsOnly(range(63, 64), range(63, 64));
    }
  }
}
