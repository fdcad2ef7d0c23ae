package io.millrace.engine;

import io.millrace.engine.backend.Slice;
import java.util.ArrayList;
import java.util.List;

/** The slices of one forward pass, and the sequences they belong to. Guesses come last. */
final class Step {
  final List<Sequence> sequences = new ArrayList<>();
  final List<Slice> slices = new ArrayList<>();

  /** Held back until the step before this one, which may still write their pages, is complete. */
  final List<Event.Reserved> reservations = new ArrayList<>();

  private int tokens;
  private int samples;
  private int guesses;

  boolean isEmpty() {
    return slices.isEmpty() && reservations.isEmpty();
  }

  int tokens() {
    return tokens;
  }

  int guesses() {
    return guesses;
  }

  boolean isGuess(int slice) {
    return slice >= slices.size() - guesses;
  }

  void add(Sequence sequence, int count, EngineStats stats) {
    add(sequence, sequence.advance(count, samples, stats));
  }

  void addGuesses(Sequence sequence, int[] guessed) {
    for (int i = 0; i < guessed.length; i++) {
      int[] token = {guessed[i]};
      add(
          sequence,
          new Slice(token, sequence.known() + i, sequence.pages, sequence.generation.sampling()));
    }
    guesses += guessed.length;
  }

  private void add(Sequence sequence, Slice slice) {
    sequences.add(sequence);
    slices.add(slice);
    tokens += slice.tokens().length;
    if (slice.sampling() != null) {
      samples++;
    }
  }
}
