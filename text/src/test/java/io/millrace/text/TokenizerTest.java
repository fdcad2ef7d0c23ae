package io.millrace.text;

import static io.millrace.text.Fixtures.GPT2;
import static io.millrace.text.Fixtures.SENTENCE_PIECE;
import static io.millrace.text.Fixtures.SMOLLM2;
import static io.millrace.text.Fixtures.ids;
import static io.millrace.text.Fixtures.tokenizer;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import io.millrace.model.ModelException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class TokenizerTest {
  @TempDir Path folder;

  static Stream<JsonNode> encodings() {
    return Fixtures.json("expected/encodings.json").valueStream();
  }

  static Stream<JsonNode> decodings() {
    return Fixtures.json("expected/decodings.json").valueStream();
  }

  @ParameterizedTest
  @MethodSource("encodings")
  void encodesAndDecodesAsTransformersDoes(JsonNode row) {
    Tokenizer tokenizer = tokenizer(row.get("model").asText());
    String text = row.get("text").asText();

    assertThat(tokenizer.encode(text, false)).isEqualTo(ids(row.get("plain")));
    assertThat(tokenizer.encode(text, true)).isEqualTo(ids(row.get("withSpecial")));
    assertThat(tokenizer.decode(ids(row.get("withSpecial"))))
        .isEqualTo(row.get("decoded").asText());
  }

  @ParameterizedTest
  @MethodSource("decodings")
  void decodesBrokenCharactersAsTransformersDoes(JsonNode row) {
    assertThat(tokenizer(row.get("model").asText()).decode(ids(row.get("ids"))))
        .isEqualTo(row.get("decoded").asText());
  }

  @ParameterizedTest
  @CsvSource({"eda080,???", "c080,??", "e08080,???", "f4908080,????", "f09fa641,?A", "41e282,A?"})
  void replacesEachLongestInvalidStartOnce(String hex, String expected) {
    byte[] bytes = HexFormat.of().parseHex(hex);
    int[] tokens = IntStream.range(0, bytes.length).map(i -> 3 + (bytes[i] & 0xFF)).toArray();

    assertThat(tokenizer(SENTENCE_PIECE).decode(tokens)).isEqualTo(expected.replace('?', '\uFFFD'));
  }

  @Test
  void idsBeyondTheVocabularyGiveNoText() {
    assertThat(tokenizer(GPT2).decode(new int[] {50257, 464, Integer.MAX_VALUE, -1}))
        .isEqualTo("The");
  }

  @ParameterizedTest
  @ValueSource(ints = {0xD83E, 0xDDA9})
  void refusesHalfASurrogatePair(int half) {
    assertThatThrownBy(() -> tokenizer(GPT2).encode("ab" + (char) half + "c", false))
        .isInstanceOf(TextException.class)
        .hasMessageContaining("U+%04X) at index 2", half);
  }

  @Test
  void refusesATextLongEnoughToAbortTheNativeLibrary() {
    assertThatThrownBy(() -> tokenizer(GPT2).encode(" ".repeat(4_000_001), false))
        .isInstanceOf(TextException.class)
        .hasMessageContainingAll("4000001", "4000000");
  }

  @Test
  void servesManyThreadsAtOnce() throws Exception {
    Tokenizer tokenizer = tokenizer(SMOLLM2);
    List<String> texts = IntStream.range(0, 200).mapToObj(i -> (i + " 🦩 ").repeat(50)).toList();
    try (var threads = Executors.newFixedThreadPool(4)) {
      List<Future<int[]>> results =
          texts.stream().map(text -> threads.submit(() -> tokenizer.encode(text, false))).toList();
      for (int i = 0; i < texts.size(); i++) {
        assertThat(tokenizer.decode(results.get(i).get())).isEqualTo(texts.get(i));
      }
    }
  }

  @Test
  void refusesToEncodeOnceClosed() {
    Tokenizer tokenizer = Tokenizer.load(Fixtures.folder(SENTENCE_PIECE));
    tokenizer.close();
    tokenizer.close();

    assertThatThrownBy(() -> tokenizer.encode("a", false)).hasMessageContaining("closed");
  }

  @Test
  void leavesDjlOfflineAndAwayFromCuda() {
    tokenizer(SENTENCE_PIECE);

    assertThat(ai.djl.util.Utils.isOfflineMode()).isTrue();
    assertThatThrownBy(() -> Class.forName("com.sun.jna.Native"))
        .isInstanceOf(ClassNotFoundException.class);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          {"decoder": {"type": "WordPiece"}, "model": {"vocab": {"a": 0}}}  | [WordPiece] is not supported
          {"decoder": null, "model": {"vocab": {"a": 0}}}                   | [none] is not supported
          {"decoder": {"type": "ByteLevel"}, "model": {"vocab": [["a", 0]]}} | Unigram
          {"decoder": {"type": "ByteLevel"}, "model": {"vocab": {"a": -4}}} | the id -4
          {"decoder": {"type": "ByteLevel"}, "model": {"vocab": {"a": 0}}}  | tokenizer.json
          {"model": {"vocab": {"a"                                          | JSON is broken
          """)
  void saysInOneLineWhyAFileCannotBeUsed(String json, String reason) throws IOException {
    Files.writeString(folder.resolve("tokenizer.json"), json);

    assertThatThrownBy(() -> Tokenizer.load(folder))
        .isInstanceOf(ModelException.class)
        .hasMessageContaining(reason)
        .hasMessageNotContaining("\n");
  }

  @Test
  void namesAMissingFile() {
    assertThatThrownBy(() -> Tokenizer.load(folder))
        .isInstanceOf(ModelException.class)
        .hasMessageContaining("tokenizer.json is missing");
  }

  @Test
  void dropsOnlyTheFirstSpaceOfASentencePieceText() {
    Tokenizer tokenizer = tokenizer(SENTENCE_PIECE);
    int[] tokens = tokenizer.encode("The sky is", true);

    assertThat(tokenizer.decode(Arrays.copyOfRange(tokens, tokens.length - 2, tokens.length)))
        .isEqualTo("sky is");
  }
}
