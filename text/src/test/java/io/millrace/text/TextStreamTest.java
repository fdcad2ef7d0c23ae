package io.millrace.text;

import static io.millrace.text.Fixtures.GPT2;
import static io.millrace.text.Fixtures.SENTENCE_PIECE;
import static io.millrace.text.Fixtures.SMOLLM2;
import static io.millrace.text.Fixtures.tokenizer;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TextStreamTest {
  private static List<String> pieces(TextStream stream, String model, String text) {
    return Arrays.stream(tokenizer(model).encode(text, false)).mapToObj(stream::accept).toList();
  }

  private static TextStream stoppingAt(String... stops) {
    return new TextStream(tokenizer(GPT2), List.of(stops));
  }

  @ParameterizedTest
  @ValueSource(strings = {GPT2, SMOLLM2, SENTENCE_PIECE})
  void holdsACharacterUntilItsLastByte(String model) {
    TextStream stream = new TextStream(tokenizer(model), List.of());
    List<String> pieces = pieces(stream, model, "Repeat exactly: 닭갈비 🦩 鬱蒼");

    assertThat(pieces).contains("", "🦩");
    assertThat(String.join("", pieces)).isEqualTo("Repeat exactly: 닭갈비 🦩 鬱蒼");
    assertThat(stream.flush()).isEmpty();
  }

  @Test
  void sendsNoPartOfAStopOfSeveralTokens() {
    TextStream stream = stoppingAt("ky is bl");

    assertThat(pieces(stream, GPT2, "The sky is blue now"))
        .containsExactly("The", " s", "", "", "");
    assertThat(stream.stopped()).isTrue();
    assertThat(stream.flush()).isEmpty();
  }

  @Test
  void releasesANearMatchAsSoonAsItFails() {
    TextStream stream = stoppingAt(" sky is red");

    assertThat(pieces(stream, GPT2, "The sky is blue"))
        .containsExactly("The", "", "", " sky is blue");
    assertThat(stream.stopped()).isFalse();
  }

  @Test
  void flushesAPartialMatchOnce() {
    TextStream stream = stoppingAt(" sky is red");

    assertThat(pieces(stream, GPT2, "The sky is")).containsExactly("The", "", "");
    assertThat(stream.flush()).isEqualTo(" sky is");
    assertThat(stream.flush()).isEmpty();
    assertThat(stream.stopped()).isFalse();
  }

  @Test
  void cutsAtTheStopThatStartsFirst() {
    assertThat(pieces(stoppingAt("l", "blue"), GPT2, " blue")).containsExactly(" ");
  }

  @Test
  void keepsTheFirstSpaceWhenItContinuesAPrompt() {
    TextStream stream = TextStream.continuing(tokenizer(SENTENCE_PIECE), List.of());

    assertThat(pieces(stream, SENTENCE_PIECE, "sky is")).containsExactly(" sky", " is");
  }

  @Test
  void refusesStopsThatItCannotWatchFor() {
    assertThatThrownBy(() -> stoppingAt("")).isInstanceOf(TextException.class);
    assertThatThrownBy(() -> stoppingAt("🦩".substring(1))).isInstanceOf(TextException.class);
    assertThatThrownBy(() -> new TextStream(tokenizer(GPT2), Collections.nCopies(257, "a")))
        .isInstanceOf(TextException.class)
        .hasMessageContaining("at most 256");
  }
}
