package io.millrace.bridge;

import static io.millrace.bridge.ScriptedJob.MODEL;
import static io.millrace.bridge.ScriptedJob.PROMPT_TOKENS;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.millrace.bridge.ScriptedJob.Turn;
import io.millrace.kafka.Topics;
import io.millrace.schemas.ApiException;
import io.millrace.schemas.Deltas;
import io.millrace.schemas.Results;
import io.millrace.schemas.avro.ApiError;
import io.millrace.schemas.avro.FinishReason;
import java.io.IOException;
import java.net.Socket;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.Test;

class CompletionsTest extends BridgeFixture {
  private static final String HELLO = "'messages':[{'role':'user','content':'Hi'}]";
  private static final ApiError TOO_LONG =
      ApiException.invalid("prompt", ApiException.CONTEXT_LENGTH_EXCEEDED, "300 > 256").error();

  @Test
  void plainChatIsAnsweredFromItsResult() {
    var response = post(CHAT, "{" + HELLO + ",'id':'mine','return_token_ids':true}");
    Turn turn = job.next();
    turn.send(Results.finished(turn.id, MODEL, 5, "닭 🦩\n", FinishReason.stop, 7, 8));

    ObjectNode answer = (ObjectNode) json(response.join().body());
    assertThat(answer.remove("id").asText()).isEqualTo(turn.id).startsWith("chatcmpl-");
    assertThat(answer.remove("created").isIntegralNumber()).isTrue();
    assertThat(answer)
        .isEqualTo(
            quoted(
                """
                {'object':'chat.completion','model':'org/tiny model',
                 'choices':[{'index':0,'message':{'role':'assistant','content':'닭 🦩\\n'},
                             'token_ids':[7,8],'logprobs':null,'finish_reason':'stop'}],
                 'usage':{'prompt_tokens':5,'completion_tokens':2,'total_tokens':7}}
                """));
    assertThat(turn.request.getMaxTokens()).isNull();
  }

  @Test
  void plainCompletionHasOpenAisDefaultLength() {
    var response = post(TEXT, "{'prompt':[[1,2]]}");
    Turn turn = job.next();
    turn.send(Results.finished(turn.id, MODEL, 2, " blue", FinishReason.length, 7));

    assertThat(turn.request.getMaxTokens()).isEqualTo(16);
    assertThat(json(response.join().body()).at("/choices/0"))
        .isEqualTo(quoted("{'index':0,'text':' blue','logprobs':null,'finish_reason':'length'}"));
  }

  @Test
  void chatStreamHasOneChunkPerTokenAndTheRoleOnce() {
    var response = post(CHAT, "{" + HELLO + ",'stream':true}");
    Turn turn = job.next();
    turn.send(Results.finished(turn.id, MODEL, 5, "overtakes the deltas", FinishReason.stop));
    job.flush();
    turn.token(0, "A").token(1, "").lastToken(2, "🦩\r\n");

    List<JsonNode> chunks = events(response.join());
    assertThat(chunks.stream().map(chunk -> chunk.at("/choices/0")))
        .containsExactly(
            quoted(
                "{'index':0,'delta':{'role':'assistant','content':'A'},'logprobs':null,'finish_reason':null}"),
            quoted("{'index':0,'delta':{'content':''},'logprobs':null,'finish_reason':null}"),
            quoted(
                "{'index':0,'delta':{'content':'🦩\\r\\n'},'logprobs':null,'finish_reason':'length'}"));
    for (JsonNode chunk : chunks) {
      assertThat(chunk.fieldNames())
          .toIterable()
          .containsExactly("id", "object", "created", "model", "choices");
      assertThat(chunk.get("object").asText()).isEqualTo("chat.completion.chunk");
    }
  }

  @Test
  void includeUsageAddsALastChunkWithoutChoices() {
    var response =
        post(TEXT, "{'prompt':'Hi','stream':true,'stream_options':{'include_usage':true}}");
    Turn turn = job.next().token(0, "a");
    turn.send(Deltas.last(turn.id, PROMPT_TOKENS, 1, "held", FinishReason.stop));

    List<JsonNode> chunks = events(response.join());
    assertThat(text(chunks)).isEqualTo("aheld");
    assertThat(chunks.stream().map(chunk -> chunk.has("usage")))
        .containsExactly(false, false, true);
    assertThat(chunks.getLast().get("choices")).isEmpty();
    assertThat(chunks.getLast().at("/usage/total_tokens").asInt()).isEqualTo(6);
  }

  @Test
  void continuousUsageAndTokenIdsAreOnEveryChunk() {
    var response =
        post(
            TEXT,
            "{'prompt':'Hi','stream':true,'return_token_ids':true,"
                + "'stream_options':{'include_usage':true,'continuous_usage_stats':true}}");
    job.next().token(0, "a").token(1, "b").lastToken(2, "c");

    List<JsonNode> chunks = events(response.join());
    assertThat(chunks.stream().map(chunk -> chunk.at("/usage/total_tokens").asInt()))
        .containsExactly(6, 7, 8, 8);
    assertThat(chunks.stream().map(chunk -> chunk.at("/choices/0/token_ids").toString()))
        .containsExactly("[100]", "[101]", "[102]", "");
  }

  @Test
  void theJobsErrorsGetTheirStatusCodesStreamedOrNot() {
    var streamed = post(TEXT, STREAM);
    Turn turn = job.next();
    turn.send(Deltas.failed(turn.id, 0, TOO_LONG));
    assertThat(error(streamed.join(), 400).get("code").asText())
        .isEqualTo("context_length_exceeded");

    assertResultGives(TOO_LONG, 400);
    assertResultGives(
        ApiException.invalid("model", ApiException.MODEL_NOT_FOUND, "no").error(), 404);
    assertResultGives(ApiException.server(null, "broken").error(), 500);
  }

  @Test
  void failureInMidStreamIsAnErrorEvent() {
    var response = post(TEXT, STREAM);
    Turn turn = job.next().token(0, "a");
    turn.send(Deltas.failed(turn.id, 1, ApiException.server(null, "broken").error()));

    assertThat(events(response.join()).getLast())
        .isEqualTo(
            quoted(
                "{'error':{'message':'broken','type':'server_error','param':null,'code':null}}"));
  }

  @Test
  void deltasRepeatedAfterARestartAreDropped() {
    var response = post(TEXT, STREAM);
    job.next().token(0, "a").token(1, "b").token(0, "a").token(1, "b").lastToken(2, "c");
    assertThat(text(events(response.join()))).isEqualTo("abc");
  }

  @Test
  void replayThatEndsSoonerStillEndsTheStream() {
    var response = post(TEXT, STREAM);
    job.next().token(0, "a").token(1, "b").token(2, "c").lastToken(1, "x");

    List<JsonNode> chunks = events(response.join());
    assertThat(text(chunks)).isEqualTo("abc");
    assertThat(chunks.getLast().at("/choices/0/finish_reason").asText()).isEqualTo("length");
  }

  @Test
  void gapEndsTheStreamWithAnErrorAndCancels() {
    var response = post(TEXT, STREAM);
    Turn turn = job.next().token(0, "a").token(2, "c");

    assertThat(events(response.join()).getLast().at("/error/code").asText())
        .isEqualTo("stream_gap");
    turn.awaitCancellation();
  }

  @Test
  void othersRecordsAreSkippedAndAnUnreadableReplyFailsAlone() {
    var response = post(TEXT, STREAM);
    Turn turn = job.next();
    int partition = turn.replyTo.partition();
    String tokens = Topics.DEFAULT.tokens();
    job.write(new ProducerRecord<>(tokens, partition, null, new byte[] {1}));
    job.write(new ProducerRecord<>(tokens, partition, "other".getBytes(UTF_8), new byte[] {1}));
    job.write(new ProducerRecord<>(Topics.DEFAULT.status(), "{}".getBytes(UTF_8)));
    turn.token(0, "a");
    job.write(new ProducerRecord<>(tokens, partition, turn.id.getBytes(UTF_8), new byte[] {1}));

    List<JsonNode> chunks = events(response.join());
    assertThat(text(chunks)).isEqualTo("a");
    assertThat(chunks.getLast().at("/error/code").asText()).isEqualTo("unreadable_reply");
  }

  @Test
  void disconnectCancelsBeforeTheFirstTokenAndAfter() throws IOException {
    Turn waiting;
    try (Socket _ = postRaw("{'prompt':'Hi'}")) {
      waiting = job.next();
    }
    waiting.awaitCancellation();

    Turn streaming;
    try (Socket client = postRaw(STREAM)) {
      streaming = job.next().token(0, "a");
      assertThat(client.getInputStream().readNBytes(12)).asString(UTF_8).isEqualTo("HTTP/1.1 200");
    }
    streaming.awaitCancellation();
  }

  @Test
  void clientThatStopsReadingIsCutOffAndToldWhy() throws IOException {
    try (Socket client = postRaw(STREAM)) {
      Turn turn = job.next();
      String piece = "x".repeat(100_000);
      for (int position = 0; position < 400 && !turn.isCancelled(); position++) {
        turn.token(position, piece);
        job.flush();
      }
      turn.awaitCancellation();
      String stream = new String(client.getInputStream().readAllBytes(), UTF_8);
      assertThat(stream.substring(stream.length() - 300)).contains("slow_reader", "data: [DONE]");
    }
  }

  @Test
  void concurrentStreamsEachGetTheirOwnTokens() {
    int streams = 200;
    var responses =
        IntStream.range(0, streams)
            .mapToObj(i -> post(TEXT, "{'prompt':'" + i + ";','stream':true}"))
            .toList();
    List<Turn> turns = IntStream.range(0, streams).mapToObj(_ -> job.next()).toList();
    for (int position = 0; position < 20; position++) {
      for (Turn turn : turns) {
        turn.token(position, turn.request.getPrompt());
      }
    }
    turns.forEach(turn -> turn.lastToken(20, "."));

    for (int i = 0; i < streams; i++) {
      assertThat(text(events(responses.get(i).join()))).isEqualTo((i + ";").repeat(20) + ".");
    }
  }

  private static void assertResultGives(ApiError error, int status) {
    var response = post(TEXT, "{'prompt':'Hi'}");
    Turn turn = job.next();
    turn.send(Results.failed(turn.id, MODEL, error));
    assertThat(error(response.join(), status).get("message").asText())
        .isEqualTo(error.getMessage());
  }
}
