package io.millrace.cli;

import static io.millrace.cli.Kafka.TOPICS;
import static io.millrace.cli.MediaCases.IMAGE;
import static io.millrace.cli.MediaCases.WIDE;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.millrace.cli.TamperingTransport.Fault;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.ClassOrderer;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestClassOrder;
import org.junit.jupiter.api.io.TempDir;

/** A tiny Qwen2.5-VL is served split, stopped in the middle of answers, and served shared. */
@TestClassOrder(ClassOrderer.OrderAnnotation.class)
class MediaTest {
  @TempDir static Path root;
  private static Path folder;
  private static ServerSocket silentHost;
  private static Served served;

  @BeforeAll
  static void startSplit() throws IOException {
    Shown.layOutModel(root.resolve("model"));
    folder = Files.createDirectory(root.resolve("allowed"));
    silentHost = new ServerSocket(0, 50, InetAddress.ofLiteral("127.0.0.1"));
    served = serve("split");
  }

  @AfterAll
  static void stop() throws IOException {
    served.close();
    silentHost.close();
  }

  @AfterEach
  void nothingIsLeftAndTheJobHasNotRestarted() {
    TamperingTransport.fault = Fault.NONE;
    served.http().awaitIdle();
    assertThat(served.http().metric("numRestarts")).isZero();
  }

  /** Chunks of 40 tokens end in the middle of images. */
  private static Served serve(String layout) {
    return Served.start(
        root.resolve("data"),
        "model=" + root.resolve("model"),
        "layout=" + layout,
        "step-tokens=40",
        "max-sequences=8",
        "media-threads=1",
        "media-timeout=10 min",
        "allowed-media=%s;%s;http://127.0.0.1:%d"
            .formatted(Shown.FILES, folder, silentHost.getLocalPort()));
  }

  abstract static class Layout implements MediaCases {
    @Override
    public Served served() {
      return served;
    }

    @Override
    public Path folder() {
      return folder;
    }

    @Override
    public ServerSocket silentHost() {
      return silentHost;
    }
  }

  @Nested
  @Order(1)
  class Split extends Layout {
    @Test
    void decodeNeedsPixelsOnlyIfTheTransferFails() {
      Shown video = Shown.named("video");
      long decoded = served.http().metric("media_decode_seconds_count");
      video.check(served.http().post(video.request()).join());
      assertThat(served.http().metric("media_decode_seconds_count")).isEqualTo(decoded + 1);
      assertThat(served.http().metric("recomputed_tokens_total")).isZero();

      TamperingTransport.fault = Fault.FAIL;
      video.check(served.http().post(video.request()).join());
      assertThat(served.http().metric("media_decode_seconds_count")).isEqualTo(decoded + 3);
    }
  }

  @Nested
  @Order(2)
  class SharedAfterARestart extends Layout implements BatchCases {
    @BeforeAll
    static void stopAfterFirstTokens() throws IOException {
      List<String> ids = List.of("same", "changed", "gone");
      TamperingTransport.fault = Fault.HANG;
      for (String id : ids) {
        Path copy = Files.copy(WIDE, folder.resolve(id));
        served.kafka().request(id, Shown.about(copy.toUri(), "stream", true));
      }
      served.kafka().read(TOPICS.tokens(), ids::contains, ids.size());
      served.close();
      TamperingTransport.fault = Fault.NONE;
      Path other = Shown.FILES.resolve("plain.png");
      Files.copy(other, folder.resolve("changed"), StandardCopyOption.REPLACE_EXISTING);
      Files.delete(folder.resolve("gone"));
      served = serve("shared");
      // Two of them fail, which no test that counts failures should see.
      ids.forEach(served.kafka()::result);
    }

    @Test
    void anAnswerGoesOnIfItsImageIsTheSameAndOtherwiseSaysWhyNot() {
      Kafka kafka = served.kafka();
      JsonNode result = kafka.result("same");
      assertThat(result.get("token_ids")).isEqualTo(IMAGE.tokens());
      assertThat(result.at("/usage/prompt_tokens").asInt()).isEqualTo(IMAGE.promptTokens());
      assertThat(kafka.read(TOPICS.tokens(), "same"::equals, Shown.NEW_TOKENS))
          .map(delta -> Kafka.json(delta).at("/token_ids/0"))
          .containsExactlyElementsOf(IMAGE.tokens());

      assertThat(kafka.result("changed").at("/error/code").asText()).isEqualTo("media_changed");
      assertThat(kafka.result("gone").at("/error/message").asText()).contains("does not exist");
    }
  }
}
