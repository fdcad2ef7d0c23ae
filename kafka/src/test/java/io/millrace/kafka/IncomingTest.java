package io.millrace.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.millrace.kafka.Incoming.Invalid;
import io.millrace.kafka.Incoming.Unreadable;
import io.millrace.kafka.Incoming.Valid;
import io.millrace.schemas.Encoding;
import io.millrace.schemas.RequestRules;
import io.millrace.schemas.avro.Cancellation;
import io.millrace.schemas.avro.Message;
import io.millrace.schemas.avro.Request;
import java.io.IOException;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class IncomingTest {
  @ParameterizedTest
  @EnumSource
  void idIsTheFieldElseTheKeyElseTheFallback(Encoding encoding) {
    byte[] named = encoding.encode(Request.newBuilder().setPrompt("Hi").setId("field").build());
    byte[] nameless = encoding.encode(Request.newBuilder().setPrompt("Hi").build());

    assertValid(read(bytes("key"), named), "field", encoding);
    assertValid(read(new byte[] {-1}, named), "field", encoding);
    assertValid(read(bytes("key"), nameless), "key", encoding);
    assertValid(read(null, nameless), "fallback", encoding);
    assertValid(read(new byte[0], nameless), "fallback", encoding);
  }

  @ParameterizedTest
  @EnumSource
  void invalidRequestCanStillBeAnswered(Encoding encoding) {
    Request request =
        Request.newBuilder().setId("r").setPrompt("Hi").setTemperature(-1f).setStream(true).build();
    Invalid invalid = (Invalid) read(null, encoding.encode(request));

    assertThat(invalid.replyTo()).isEqualTo(new ReplyTo("r", encoding, null, List.of()));
    assertThat(invalid.stream()).isTrue();
    assertThat(invalid.error().getParam()).isEqualTo("temperature");
  }

  @Test
  void notANumberIsOutOfRange() {
    Request request = Request.newBuilder().setPrompt("Hi").setTopP(Float.NaN).build();
    assertThat(read(null, Encoding.AVRO.encode(request))).isInstanceOf(Invalid.class);
  }

  @Test
  void unusableIdOrKeyIsAnErrorUnderTheNextBestId() {
    Invalid badId = (Invalid) read(bytes("key"), bytes("{'id':[],'prompt':'Hi'}"));
    assertThat(badId.replyTo().id()).isEqualTo("key");

    Invalid badKey = (Invalid) read(new byte[] {-1, -2}, bytes("{'prompt':'Hi'}"));
    assertThat(badKey.replyTo().id()).isEqualTo("fallback");
    assertThat(badKey.error().getMessage()).contains("key", "UTF-8");
  }

  @Test
  void whatIsNoRequestIsUnreadable() {
    assertThat(((Unreadable) read(null, null)).cause()).contains("no value");
    assertThat(((Unreadable) read(null, bytes("Hello"))).cause()).contains("Invalid JSON");
    assertThat(((Unreadable) read(null, new byte[] {0, 0, 0, 0, 1})).cause()).contains("Confluent");
    assertThat(((Unreadable) read(null, new byte[RequestRules.MAX_REQUEST_BYTES + 1])).cause())
        .contains("8388608");
  }

  @ParameterizedTest
  @EnumSource
  void damagedRecordsAreSortedAndNeverThrow(Encoding encoding) {
    Message message = Message.newBuilder().setRole("user").setContent("닭 🦩").build();
    byte[] intact =
        encoding.encode(
            Request.newBuilder()
                .setId("r")
                .setMessages(List.of(message))
                .setStop(List.of("."))
                .setTopP(1f)
                .build());
    Random random = new Random(1);
    var kinds =
        IntStream.range(0, 10_000)
            .mapToObj(
                _ -> {
                  byte[] value = intact.clone();
                  for (int i = random.nextInt(3); i >= 0; i--) {
                    value[random.nextInt(value.length)] = (byte) random.nextInt(256);
                  }
                  return read(null, value).getClass().getSimpleName();
                })
            .collect(Collectors.toSet());
    assertThat(kinds).containsExactlyInAnyOrder("Valid", "Invalid", "Unreadable");
  }

  @ParameterizedTest
  @CsvSource({"3, 3", "' 12 ', 12", "-1,", "three,", "99999999999,", ","})
  void replyPartitionIsDecimalOrIgnored(String header, Integer partition) {
    var headers =
        List.of(new PlainHeader(ReplyTo.PARTITION_HEADER, header == null ? null : bytes(header)));
    Valid valid = (Valid) Incoming.read(null, bytes("{'prompt':'Hi'}"), headers, "fallback");
    assertThat(valid.replyTo().partition()).isEqualTo(partition);
  }

  @Test
  void replyToKeepsItsFormInCheckpoints() throws IOException {
    String stored =
        """
        {"id":"r","encoding":"AVRO","partition":2,\
        "headers":[{"key":"trace","value":"AQI="},{"key":"empty","value":null}]}\
        """;
    ObjectMapper json = new ObjectMapper();
    ReplyTo replyTo = json.readValue(stored, ReplyTo.class);
    assertThat(replyTo.headers().getFirst().value()).containsExactly(1, 2);
    assertThat(json.writeValueAsString(replyTo)).isEqualTo(stored);
  }

  @Test
  void cancellationNeedsOnlyAKeyOrOnlyAnId() {
    assertThat(Cancellations.requestId(bytes("r"), null)).hasValue("r");
    assertThat(Cancellations.requestId(bytes("r"), bytes("stop it"))).hasValue("r");
    assertThat(Cancellations.requestId(bytes("key"), bytes("{'id':'r'}"))).hasValue("r");
    assertThat(Cancellations.requestId(null, Encoding.AVRO.encode(new Cancellation("r"))))
        .hasValue("r");
    assertThat(Cancellations.requestId(null, bytes("{}"))).isEmpty();
  }

  private static void assertValid(Incoming incoming, String id, Encoding encoding) {
    Valid valid = (Valid) incoming;
    assertThat(valid.request().getId()).isEqualTo(id);
    assertThat(valid.replyTo()).isEqualTo(new ReplyTo(id, encoding, null, List.of()));
  }

  private static Incoming read(byte[] key, byte[] value) {
    return Incoming.read(key, value, List.of(), "fallback");
  }

  private static byte[] bytes(String text) {
    return text.replace('\'', '"').getBytes(UTF_8);
  }
}
