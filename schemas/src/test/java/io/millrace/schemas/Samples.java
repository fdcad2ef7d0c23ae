package io.millrace.schemas;

import io.millrace.schemas.avro.Cancellation;
import io.millrace.schemas.avro.FinishReason;
import io.millrace.schemas.avro.Message;
import io.millrace.schemas.avro.Request;
import io.millrace.schemas.avro.Status;
import java.util.List;
import java.util.Map;
import org.apache.avro.specific.SpecificRecordBase;

/** The records whose bytes are stored under samples/, by the name of their files. */
final class Samples {
  static final Map<String, SpecificRecordBase> ALL =
      Map.of(
          "request-chat-1",
          Request.newBuilder()
              .setId("r1")
              .setModel("org/tiny")
              .setMessages(
                  List.of(
                      Message.newBuilder()
                          .setRole("user")
                          .setContent("닭 🦩")
                          .setName("ann")
                          .build()))
              .setMaxTokens(64)
              .setTemperature(0.7f)
              .setTopK(40)
              .setTopP(0.9f)
              .setSeed(Long.MIN_VALUE)
              .setStop(List.of("\n\n"))
              .setIgnoreEos(true)
              .setStream(true)
              .build(),
          "request-text-1",
          Request.newBuilder().setPrompt("The sky is").build(),
          "request-tokens-1",
          Request.newBuilder().setPromptTokenIds(List.of(0, 50256)).build(),
          "delta-first-1",
          Deltas.of("r1", 3, 0, " blue", 4171),
          "delta-last-1",
          Deltas.last("r1", 3, 1, ".", FinishReason.stop, 13),
          "result-1",
          Results.finished("r1", "org/tiny", 3, " blue.", FinishReason.length, 4171, 13),
          "result-error-1",
          Results.failed(
              "r1",
              null,
              ApiException.invalid("prompt", "context_length_exceeded", "Too long.").error()),
          "cancellation-1",
          Cancellation.newBuilder().setId("r1").build(),
          "status-1",
          Status.newBuilder()
              .setModel("org/tiny")
              .setMaxModelLen(1024)
              .setLayout("split")
              .setDevice("cpu")
              .setTransport("tcp")
              .setPrefillWorkers(1)
              .setDecodeWorkers(2)
              .setLiveRequests(3)
              .setCapacity(64)
              .build());

  private Samples() {}
}
