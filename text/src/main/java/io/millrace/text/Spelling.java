package io.millrace.text;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import io.millrace.model.ModelException;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.regex.Pattern;

/** How a vocabulary writes bytes as the text of its tokens. */
enum Spelling {
  /** One printable character for each byte: GPT-2, Llama 3, Qwen, SmolLM2. */
  BYTE_LEVEL,
  /** Plain text with ▁ for a space, and tokens such as {@code <0x0A>} for single bytes. */
  SENTENCE_PIECE,
  /** The same, and encoding puts a space before the text, which decoding drops: Llama 2. */
  SENTENCE_PIECE_WITH_PREFIX;

  private static final Pattern BYTE_TOKEN = Pattern.compile("<0x\\p{XDigit}{2}>");
  private static final int[] BYTE_OF_CHARACTER = byteLevelAlphabet();

  /** Recognizes the {@code decoder} of a tokenizer.json. */
  static Spelling of(JsonNode decoder) {
    List<String> steps = steps(decoder);
    return switch (String.join(", ", steps)) {
      case "ByteLevel" -> BYTE_LEVEL;
      case "Replace(\"▁\", \" \"), ByteFallback, Fuse" -> SENTENCE_PIECE;
      case "Replace(\"▁\", \" \"), ByteFallback, Fuse, Strip(\" \", 1, 0)" ->
          SENTENCE_PIECE_WITH_PREFIX;
      default ->
          throw new ModelException(
              "its decoder %s is not supported; expected ByteLevel, or SentencePiece with ByteFallback"
                  .formatted(steps));
    };
  }

  private static List<String> steps(JsonNode decoder) {
    String type = decoder.path("type").asText("none");
    return switch (type) {
      case "Sequence" ->
          decoder.path("decoders").valueStream().flatMap(step -> steps(step).stream()).toList();
      case "Replace" ->
          List.of(
              "Replace(%s, %s)".formatted(decoder.at("/pattern/String"), decoder.path("content")));
      case "Strip" ->
          List.of(
              "Strip(%s, %s, %s)"
                  .formatted(decoder.path("content"), decoder.path("start"), decoder.path("stop")));
      default -> List.of(type);
    };
  }

  byte[] bytes(String token) {
    return this == BYTE_LEVEL ? byteLevel(token) : sentencePiece(token);
  }

  private static byte[] sentencePiece(String token) {
    return BYTE_TOKEN.matcher(token).matches()
        ? HexFormat.of().parseHex(token, 3, 5)
        : token.replace('▁', ' ').getBytes(UTF_8);
  }

  private static byte[] byteLevel(String token) {
    byte[] bytes = new byte[token.length()];
    for (int i = 0; i < bytes.length; i++) {
      char character = token.charAt(i);
      if (character >= BYTE_OF_CHARACTER.length || BYTE_OF_CHARACTER[character] < 0) {
        return token.getBytes(UTF_8); // An added token, written as plain text.
      }
      bytes[i] = (byte) BYTE_OF_CHARACTER[character];
    }
    return bytes;
  }

  /** Visible Latin-1 bytes stand for themselves; the other 68 follow in order from U+0100. */
  private static int[] byteLevelAlphabet() {
    int[] bytes = new int[256 + 68];
    Arrays.fill(bytes, -1);
    int next = 256;
    for (int value = 0; value < 256; value++) {
      boolean visible = (value > 0x20 && value < 0x7F) || (value > 0xA0 && value != 0xAD);
      bytes[visible ? value : next++] = value;
    }
    return bytes;
  }
}
