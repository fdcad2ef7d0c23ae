package io.millrace.model;

import static io.millrace.model.Fixtures.assertRefused;
import static io.millrace.model.Fixtures.copy;
import static io.millrace.model.Fixtures.open;
import static io.millrace.model.LocalHub.COMMIT;
import static io.millrace.model.LocalHub.MODEL;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.model.LocalHub.Request;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class HubTest {
  @TempDir Path served;
  @TempDir Path home;
  private final Map<String, String> environment = new HashMap<>();
  private LocalHub hub;

  @BeforeEach
  void serve() throws IOException {
    copy("llama", served, "");
    Files.writeString(served.resolve("chat_template.jinja"), "{{ messages }}");
    hub = new LocalHub(served);
    environment.putAll(Map.of("HF_HOME", home.toString(), "HF_ENDPOINT", hub.endpoint() + "/"));
  }

  @AfterEach
  void stop() {
    hub.close();
  }

  @Test
  void smallFilesComeFirstAndLandInTheStandardLayout() throws IOException {
    ModelFolder model = resolve();
    assertThat(model.path()).isEqualTo(cached("snapshots/" + COMMIT));
    assertThat(model.path().resolve("chat_template.jinja")).hasContent("{{ messages }}");
    assertThat(Files.readSymbolicLink(model.path().resolve("config.json")).toString())
        .matches("\\.\\./\\.\\./blobs/[0-9a-f]{40}");
    assertThat(cached("refs/main")).hasContent(COMMIT);
    assertThat(cached(".no_exist/" + COMMIT + "/tokenizer.json")).exists();
    assertThat(hub.storageRequests).isEmpty();
    assertLoads();
  }

  @Test
  void aCachedShardedModelStartsWithoutARequest(@TempDir Path sharded) throws IOException {
    try (LocalHub other = new LocalHub(copy("qwen2", sharded, ""))) {
      environment.put("HF_ENDPOINT", other.endpoint());
      String fingerprint = resolve().load().fingerprint();
      other.hubRequests.clear();
      assertThat(resolve().load().fingerprint())
          .isEqualTo(fingerprint)
          .isEqualTo(open(sharded).load().fingerprint());
      assertThat(other.hubRequests).isEmpty();
    }
  }

  @Test
  void whatAnotherClientLeftOutIsFetchedIfTheHubAllows() throws IOException {
    assertLoads();
    Path template = resolve().path().resolve("chat_template.jinja");
    Files.delete(template);
    hub.requiredToken = "lost";
    assertLoads();
    assertThat(template).doesNotExist();
    hub.requiredToken = null;
    assertLoads();
    assertThat(template).exists();
  }

  @Test
  void offlineUsesOnlyTheCache() {
    environment.put("HF_HUB_OFFLINE", "1");
    assertRefused(this::resolve, "config.json", "HF_HUB_OFFLINE");
    assertThat(hub.hubRequests).isEmpty();
    environment.put("HF_HUB_OFFLINE", "0");
    resolve();
    environment.put("HF_HUB_OFFLINE", "true");
    assertRefused(resolve()::load, "model.safetensors", "HF_HUB_OFFLINE");
  }

  @Test
  void theCacheVariableOverridesHome() {
    environment.put("HF_HUB_CACHE", home.resolve("elsewhere").toString());
    assertThat(resolve().path()).startsWith(home.resolve("elsewhere/models--org--tiny"));
  }

  @Test
  void aGatedModelNeedsATokenThatOnlyTheHubSees() {
    hub.requiredToken = "hf_test";
    assertRefused(this::resolve, "gated", "HF_TOKEN");
    environment.put("HF_TOKEN", "hf_test");
    assertLoads();
    assertThat(hub.storageRequests).extracting(Request::authorization).containsOnlyNulls();
  }

  @Test
  void aTokenSavedByLoggingInIsUsed() throws IOException {
    hub.requiredToken = "hf_saved";
    Files.writeString(home.resolve("token"), "hf_saved\n");
    assertLoads();
  }

  @Test
  void missingModelsAndWeightsAreExplained() throws IOException {
    assertRefused(() -> ModelFolder.resolve("org/typo", environment), "org/typo", "no such model");
    Files.move(served.resolve("model.safetensors"), served.resolve("pytorch_model.bin"));
    assertRefused(resolve()::load, MODEL, "safetensors weights");
  }

  @Test
  void aHubOrCacheThatCannotBeUsedIsExplained() throws IOException {
    environment.put("HF_HUB_CACHE", Files.createFile(home.resolve("file")).toString());
    assertRefused(this::resolve, "Cannot use the cache", "HF_HOME");
    hub.close();
    assertRefused(this::resolve, hub.endpoint(), "check the network");
    environment.put("HF_ENDPOINT", "no scheme");
    assertRefused(this::resolve, "HF_ENDPOINT is 'no scheme'");
  }

  @Test
  void aDroppedConnectionResumesWhereItEnded() {
    hub.bytesPerReply = 300_000;
    assertLoads();
    assertThat(hub.storageRequests)
        .extracting(Request::range)
        .containsExactly(null, "bytes=300000-", "bytes=600000-");
  }

  @Test
  void aFailedDownloadResumesInTheNextRun() {
    failAfter(300_000);
    assertLoads();
    assertThat(hub.storageRequests).extracting(Request::range).containsExactly("bytes=300000-");
  }

  @Test
  void aServerThatIgnoresRangesStartsOver() {
    failAfter(300_000);
    hub.honoursRanges = false;
    assertLoads();
  }

  @Test
  void aCorruptDownloadIsDiscarded() {
    hub.corrupts = true;
    assertRefused(resolve()::load, "model.safetensors", "checksum");
    hub.corrupts = false;
    assertLoads();
  }

  @Test
  void aSecondProcessWaitsForTheFirstOnesDownload() throws IOException, InterruptedException {
    CompletableFuture<Void> begun = new CompletableFuture<>();
    CompletableFuture<Void> proceed = new CompletableFuture<>();
    hub.beforeWeights =
        () -> {
          begun.complete(null);
          proceed.join();
        };
    CompletableFuture<Void> first = CompletableFuture.runAsync(this::assertLoads);
    begun.join();
    ProcessBuilder builder =
        new ProcessBuilder(
            Path.of(System.getProperty("java.home"), "bin", "java").toString(),
            "-cp",
            System.getProperty("java.class.path"),
            SecondProcess.class.getName());
    builder.environment().clear();
    builder.environment().putAll(environment);
    Process second = builder.redirectErrorStream(true).start();
    try (BufferedReader output = second.inputReader()) {
      assertThat(output.lines().anyMatch(line -> line.contains("Waiting for another"))).isTrue();
      proceed.complete(null);
      assertThat(second.waitFor()).isZero();
    } finally {
      proceed.complete(null);
      second.destroy();
    }
    first.join();
    assertThat(hub.storageRequests).hasSize(1);
  }

  static final class SecondProcess {
    private SecondProcess() {}

    public static void main(String[] arguments) {
      ModelFolder.resolve(MODEL).load();
    }
  }

  private void failAfter(int bytes) {
    hub.bytesPerReply = bytes;
    hub.repliesLeft = 1;
    assertRefused(resolve()::load, "503", "run again to resume");
    hub.bytesPerReply = Integer.MAX_VALUE;
    hub.repliesLeft = Integer.MAX_VALUE;
    hub.storageRequests.clear();
  }

  private void assertLoads() {
    ModelFolder model = resolve();
    model.load();
    assertThat(model.path().resolve("model.safetensors"))
        .hasSameBinaryContentAs(served.resolve("model.safetensors"));
  }

  private ModelFolder resolve() {
    return ModelFolder.resolve(MODEL, environment);
  }

  private Path cached(String path) {
    return home.resolve("hub/models--org--tiny").resolve(path);
  }
}
