package io.millrace.text;

import static io.millrace.text.Fixtures.GPT2;
import static io.millrace.text.Fixtures.JSON;
import static io.millrace.text.Fixtures.SMOLLM2;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import io.millrace.model.ModelException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class ChatTemplateTest {
  private static final String CONFIG = "tokenizer_config.json";
  private static final String FILE = "chat_template.jinja";

  record Chat(List<Map<String, Object>> messages, Map<String, Object> variables) {}

  @TempDir Path folder;

  private static String render(Path folder, String title) {
    Chat chat = JSON.convertValue(Fixtures.json("chats.json").get(title), Chat.class);
    return ChatTemplate.load(folder).orElseThrow().render(chat.messages(), chat.variables());
  }

  private void write(String name, String content) throws IOException {
    Files.createDirectories(folder.resolve(name).getParent());
    Files.writeString(folder.resolve(name), content);
  }

  static Stream<JsonNode> ownTemplates() {
    return Fixtures.json("expected/chats.json").valueStream().filter(row -> !row.has("ids"));
  }

  static Stream<JsonNode> smolLm2() {
    return Fixtures.json("expected/chats.json").valueStream().filter(row -> row.has("ids"));
  }

  @ParameterizedTest
  @MethodSource("ownTemplates")
  void rendersOrRefusesAsTransformersDoes(JsonNode row) throws IOException {
    Files.copy(Fixtures.folder(SMOLLM2).resolve(CONFIG), folder.resolve(CONFIG));
    Path templates = Fixtures.RESOURCES.resolve("templates");
    Files.copy(templates.resolve(row.get("template").asText()), folder.resolve(FILE));
    String chat = row.get("chat").asText();

    if (row.get("text").isNull()) {
      assertThatThrownBy(() -> render(folder, chat))
          .isInstanceOf(TextException.class)
          .hasMessageContaining("One call a turn, please");
    } else {
      assertThat(render(folder, chat)).isEqualTo(row.get("text").asText());
    }
  }

  @ParameterizedTest
  @MethodSource("smolLm2")
  void givesSmolLm2TheReferencePrompt(JsonNode row) {
    String prompt = render(Fixtures.folder(SMOLLM2), row.get("chat").asText());

    assertThat(prompt).isEqualTo(row.get("text").asText());
    assertThat(Fixtures.tokenizer(SMOLLM2).encode(prompt, false))
        .isEqualTo(Fixtures.ids(row.get("ids")));
  }

  @Test
  void givesEmptyContentToATemplateThatKnowsNoTools() {
    assertThat(render(Fixtures.folder(SMOLLM2), "tool history"))
        .contains("<|im_start|>assistant\n<|im_end|>\n<|im_start|>tool\n{\"open\": true}");
  }

  @Test
  void givesArgumentsAsTextToATemplateThatJoinsThem() throws IOException {
    write(
        FILE,
        """
        {% for turn in messages if turn['content'] is none %}
        {{ '｜call｜' + turn['tool_calls'][0]['function']['arguments'] }}{% endfor %}
        {{ messages[1].content + '' if messages[1].content is not none }}\
        """);

    assertThat(render(folder, "tool history")).isEqualTo("｜call｜{\"lane\":2}");
  }

  @Test
  void refusesNoMessagesAndArgumentsThatAreNotJson() {
    ChatTemplate template = ChatTemplate.load(Fixtures.folder(SMOLLM2)).orElseThrow();
    Map<String, Object> turn =
        Map.of("tool_calls", List.of(Map.of("function", Map.of("arguments", "{\"lane\":"))));

    assertThatThrownBy(() -> template.render(List.of(), Map.of()))
        .isInstanceOf(TextException.class);
    assertThatThrownBy(() -> template.render(List.of(turn), Map.of()))
        .isInstanceOf(TextException.class)
        .hasMessageContaining("arguments must be JSON");
  }

  @Test
  void isEmptyForAModelWithoutOne() {
    assertThat(ChatTemplate.load(Fixtures.folder(GPT2))).isEmpty();
    assertThat(ChatTemplate.load(folder)).isEmpty();
  }

  @Test
  void choosesAmongNamedTemplatesByWhetherThereAreTools() throws IOException {
    write(
        CONFIG,
        """
        {"chat_template": [{"name": "rag", "template": "{% broken"},
          {"name": "tool_use", "template": "tools"}, {"name": "default", "template": "plain"}]}
        """);
    assertThat(render(folder, "one question")).isEqualTo("plain");
    assertThat(render(folder, "tool history")).isEqualTo("tools");

    write(FILE, "plain file");
    write("additional_chat_templates/tool_use.jinja", "tools file");
    assertThat(render(folder, "one question")).isEqualTo("plain file");
    assertThat(render(folder, "tool history")).isEqualTo("tools file");
  }

  @Test
  void readsSpecialTokensInTheirOlderForms() throws IOException {
    write(FILE, "{{ bos_token }}{{ eos_token }}{{ pad_token }}{{ add_bos_token }}");
    write(
        CONFIG,
        "{\"bos_token\": {\"content\": \"<s>\"}, \"pad_token\": null, \"add_bos_token\": true}");
    write("special_tokens_map.json", "{\"eos_token\": \"</s>\"}");

    assertThat(render(folder, "one question")).isEqualTo("<s></s>");
  }

  @Test
  void blamesTheModelForABrokenFile() throws IOException {
    write(CONFIG, "{\"chat_template\": [{\"name\": \"rag\", \"template\": \"\"}]}");
    assertThatThrownBy(() -> ChatTemplate.load(folder))
        .isInstanceOf(ModelException.class)
        .hasMessageContaining("[rag]; expected one named default");

    write(FILE, "\n{% include 'other' %}");
    assertThatThrownBy(() -> ChatTemplate.load(folder))
        .isInstanceOf(ModelException.class)
        .hasMessageContainingAll(FILE, "'include'", "line 2");
  }
}
