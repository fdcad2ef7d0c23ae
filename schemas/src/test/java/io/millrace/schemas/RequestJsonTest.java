package io.millrace.schemas;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.millrace.schemas.avro.ApiError;
import io.millrace.schemas.avro.Message;
import io.millrace.schemas.avro.Request;
import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class RequestJsonTest {
  private static final Request BARE = Request.newBuilder().setPrompt("Hi").build();

  @Test
  void everyFieldIsRead() {
    Request full = (Request) Samples.ALL.get("request-chat-1");
    assertThat(RequestJson.read(Json.parseObject(Encoding.JSON.encode(full)))).isEqualTo(full);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "{'prompt':'Hi'}",
        "{'prompt':['Hi']}",
        "\uFEFF \r\n{\r\n\t'prompt' : 'Hi'\r\n}\r\n\r\n",
        "{'prompt':'Hi','messages':null,'temperature':null,'stop':null,'stream':null,'n':null}",
        "{'prompt':'Hi','user':'ann','metadata':{'a':[1]}}",
        "{'prompt':'Hi','n':1,'logprobs':false,'tools':[],'tool_choice':'auto','logit_bias':{}}",
        "{'prompt':'Hi','repetition_penalty':1.0,'presence_penalty':-0.0,'min_tokens':0}",
        "{'prompt':'Hi','response_format':{'type':'text'},'add_special_tokens':true}"
      })
  void spellingsThatChangeNothingReadTheSame(String json) {
    assertThat(read(json)).isEqualTo(BARE);
  }

  @Test
  void clientsShorthandsAreUnderstood() {
    assertThat(read("{'prompt':[1,2]}").getPromptTokenIds()).containsExactly(1, 2);
    assertThat(read("{'prompt':[[1,2]]}").getPromptTokenIds()).containsExactly(1, 2);
    Request request =
        read(
            "{'id':7,'prompt':'Hi','stop':'.','top_k':-1,'max_tokens':1,'max_completion_tokens':8.0}");
    assertThat(request)
        .isEqualTo(
            Request.newBuilder(BARE)
                .setId("7")
                .setStop(List.of("."))
                .setTopK(0)
                .setMaxTokens(8)
                .build());
  }

  @Test
  void messagesAreBroughtToOneForm() {
    Request request =
        read(
            """
            {'messages':[
              {'role':'developer','content':[{'type':'text','text':'a'},{'type':'text','text':'b'}]},
              {'role':'assistant','content':null,'tool_calls':[]}]}
            """);
    assertThat(request.getMessages())
        .extracting(Message::getRole)
        .containsExactly("system", "assistant");
    assertThat(request.getMessages()).extracting(Message::getContent).containsExactly("a\nb", "");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          n                   | 2
          logprobs            | 0
          logprobs            | true
          echo                | true
          tools               | [{'type':'function'}]
          response_format     | {'type':'json_object'}
          frequency_penalty   | 0.5
          repetition_penalty  | 0
          logit_bias          | {'7':-100}
          min_tokens          | 4
          add_special_tokens  | false
          prompt              | ['a','b']
          """)
  void whatWouldChangeTheAnswerIsRefusedByName(String field, String value) {
    ApiError error = errorOf("{'prompt':'Hi','%s':%s}".formatted(field, value));
    assertThat(error.getParam()).isEqualTo(field);
    assertThat(error.getCode()).isEqualTo("unsupported_parameter");
    assertThat(error.getMessage()).contains("'" + field + "'");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          {}                                                 | prompt                | no input
          {'prompt':'a','messages':[]}                       | prompt                | more than one
          {'prompt':[1],'prompt_token_ids':[1]}              | prompt                | not both
          {'prompt':[]}                                      | prompt                | at least one token
          {'prompt':7}                                       | prompt                | but is 7
          {'prompt':[1,'a']}                                 | prompt[1]             | whole number
          {'prompt':[-1]}                                    | prompt                | -1
          {'prompt':'\\ud83e'}                               | prompt                | surrogate
          {'prompt':'a','id':''}                             | id                    | 1 to 256
          {'prompt':'a','id':{}}                             | id                    | a string
          {'prompt':'a','max_tokens':0}                      | max_tokens            | at least 1
          {'prompt':'a','max_tokens':1.5}                    | max_tokens            | whole number
          {'prompt':'a','max_tokens':4294967297}             | max_tokens            | 32 bits
          {'prompt':'a','max_completion_tokens':-1}          | max_completion_tokens | at least 1
          {'prompt':'a','temperature':'0'}                   | temperature           | a number
          {'prompt':'a','temperature':1e999}                 | temperature           | from 0 to 2
          {'prompt':'a','top_p':0}                           | top_p                 | above 0
          {'prompt':'a','top_k':-2}                          | top_k                 | -2
          {'prompt':'a','seed':1e30}                         | seed                  | 64 bits
          {'prompt':'a','stop':['']}                         | stop                  | 1 to 1024
          {'prompt':'a','stream':'true'}                     | stream                | true or false
          {'messages':[]}                                    | messages              | at least one
          {'messages':'Hi'}                                  | messages              | a list
          {'messages':['Hi']}                                | messages[0]           | an object
          {'messages':[{'content':'a'}]}                     | messages[0].role      | missing
          {'messages':[{'role':'bot','content':'a'}]}        | messages[0].role      | bot
          {'messages':[{'role':'tool','content':'a'}]}       | messages[0].role      | not supported
          {'messages':[{'role':'user'}]}                     | messages[0].content   | missing
          {'messages':[{'role':'user','tool_calls':[{}]}]}   | messages[0].tool_calls | not supported
          {'messages':[{'role':'user','content':[{'type':'image_url'}]}]} | messages[0].content[0] | image_url
          """)
  void wrongFieldIsNamedWithTheCause(String json, String param, String cause) {
    ApiError error = errorOf(json);
    assertThat(error.getType()).isEqualTo("invalid_request_error");
    assertThat(error.getParam()).isEqualTo(param);
    assertThat(error.getMessage()).contains(cause);
  }

  @Test
  void limitsHoldExactly() {
    String id = "é".repeat(RequestRules.MAX_ID_BYTES / 2);
    String stop = "🦩".repeat(RequestRules.MAX_STOP_LENGTH);
    String stops = String.join(",", Collections.nCopies(RequestRules.MAX_STOPS, "'" + stop + "'"));
    assertThat(read("{'prompt':'a','id':'%s','stop':[%s]}".formatted(id, stops)).getId())
        .isEqualTo(id);
    assertThat(errorOf("{'prompt':'a','id':'%sx'}".formatted(id)).getParam()).isEqualTo("id");
    assertThat(errorOf("{'prompt':'a','stop':[%s,'x']}".formatted(stops)).getParam())
        .isEqualTo("stop");
    assertThat(errorOf("{'prompt':'a','stop':'%sx'}".formatted(stop)).getParam()).isEqualTo("stop");

    String deepest = "[".repeat(Json.MAX_DEPTH - 1) + "]".repeat(Json.MAX_DEPTH - 1);
    assertThat(read("{'prompt':'Hi','x':%s}".formatted(deepest))).isEqualTo(BARE);
    assertThatThrownBy(() -> read("{'x':[%s]}".formatted(deepest)))
        .hasMessageContainingAll("nesting", "64");
    assertThatThrownBy(() -> read("{'x':[%s0]}".formatted("0,".repeat(Json.MAX_TOKENS))))
        .hasMessageContaining("2000000");
  }

  @Test
  void errorDoesNotRepeatAHugeValue() {
    assertThat(errorOf("{'prompt':'a','seed':'%s'}".formatted("x".repeat(100_000))).getMessage())
        .hasSizeLessThan(200);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"", " ", "Hi", "[]", "null", "{'prompt':'Hi'", "{'a':1,}", "{}{}", "{'a':[1}"})
  void whatIsNotOneJsonObjectIsUnreadable(String text) {
    assertThatThrownBy(() -> read(text))
        .isInstanceOf(UnreadableException.class)
        .message()
        .hasLineCount(1)
        .contains("JSON")
        .doesNotContain("Feature");
  }

  private static Request read(String json) {
    return RequestJson.read(Json.parseObject(json.replace('\'', '"').getBytes(UTF_8)));
  }

  private static ApiError errorOf(String json) {
    return catchThrowableOfType(ApiException.class, () -> read(json)).error();
  }
}
