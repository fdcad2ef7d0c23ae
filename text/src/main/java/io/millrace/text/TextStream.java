package io.millrace.text;

import java.util.List;

/**
 * One reply's text, as its tokens arrive. The pieces, joined, are the decoded tokens up to the
 * earliest stop string. Each piece is whole characters. The work for a token does not grow with the
 * reply or with the stops' lengths.
 */
public final class TextStream {
  public static final int MAX_STOPS = 256;

  private final Detokenizer detokenizer;
  private final List<StopString> stops;

  // Held text is always the start of a stop, so it needs no buffer.
  private String heldStop = "";
  private int heldLength;
  private boolean stopped;
  private boolean flushed;

  /** Too many stops, or an empty or ill-formed one, is a {@link TextException}. */
  public TextStream(Tokenizer tokenizer, List<String> stops) {
    this(new Detokenizer(tokenizer.vocabulary(), true), stops);
  }

  /**
   * A stream for text that goes on from a plain prompt. It keeps the first space, which a
   * SentencePiece tokenizer drops at the start of a text.
   */
  public static TextStream continuing(Tokenizer tokenizer, List<String> stops) {
    return new TextStream(new Detokenizer(tokenizer.vocabulary(), false), stops);
  }

  private TextStream(Detokenizer detokenizer, List<String> stops) {
    if (stops.size() > MAX_STOPS) {
      throw new TextException(
          "There are %d stop strings; send at most %d".formatted(stops.size(), MAX_STOPS));
    }
    this.detokenizer = detokenizer;
    this.stops = stops.stream().map(StopString::new).toList();
  }

  /** The text that this token makes safe to send. It may be empty, and always is after a stop. */
  public String accept(int token) {
    if (flushed) {
      throw new IllegalStateException("The stream has ended");
    }
    StringBuilder fresh = new StringBuilder();
    detokenizer.append(token, fresh);
    return release(fresh);
  }

  /** Whether a stop string has matched. */
  public boolean stopped() {
    return stopped;
  }

  /**
   * Ends the stream and gives what was held: the start of a stop, or U+FFFD for a cut character.
   */
  public String flush() {
    if (flushed) {
      return "";
    }
    flushed = true;
    StringBuilder fresh = new StringBuilder();
    detokenizer.finish(fresh);
    return release(fresh) + heldStop.substring(0, heldLength);
  }

  private String release(StringBuilder fresh) {
    if (stopped) {
      return "";
    }
    // Positions count from the start of the held text, which the fresh text follows.
    int end = heldLength + fresh.length();
    int firstMatch = end;
    int longest = 0;
    String longestStop = "";
    for (StopString stop : stops) {
      firstMatch = Math.min(firstMatch, matchStart(stop, fresh));
      if (stop.matched() > longest) {
        longest = stop.matched();
        longestStop = stop.text();
      }
    }
    stopped = firstMatch < end;
    int safe = stopped ? firstMatch : end - longest;
    int fromHeld = Math.min(safe, heldLength);
    String released = heldStop.substring(0, fromHeld) + fresh.substring(0, safe - fromHeld);
    heldStop = longestStop;
    heldLength = stopped ? 0 : longest;
    return released;
  }

  private int matchStart(StopString stop, StringBuilder fresh) {
    for (int i = 0; i < fresh.length(); i++) {
      if (stop.completedBy(fresh.charAt(i))) {
        return heldLength + i + 1 - stop.matched();
      }
    }
    return Integer.MAX_VALUE;
  }
}
