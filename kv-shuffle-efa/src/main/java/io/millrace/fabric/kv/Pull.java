package io.millrace.fabric.kv;

import io.millrace.engine.backend.KvMemory.Span;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** One call of {@code Port.pull}. */
final class Pull {
  /** It refuses to be cancelled, since reads that were posted would land all the same. */
  final CompletableFuture<Void> result =
      new CompletableFuture<>() {
        @Override
        public boolean cancel(boolean mayInterruptIfRunning) {
          return false;
        }
      };

  /** The pages, merged where they are adjacent in both pools. */
  final List<Span> spans = new ArrayList<>();

  final Deque<Piece> unstarted = new ArrayDeque<>();
  int unfinished;

  Pull(int[] remotePages, int[] localPages, long pageBytes) {
    int first = 0;
    for (int end = 1; end <= remotePages.length; end++) {
      if (end == remotePages.length
          || remotePages[end] != remotePages[end - 1] + 1
          || localPages[end] != localPages[end - 1] + 1) {
        long remote = remotePages[first] * pageBytes;
        spans.add(new Span(remote, localPages[first] * pageBytes, (end - first) * pageBytes));
        first = end;
      }
    }
  }

  /** Readies the pull for the wire. A copy between devices takes the spans whole. */
  void cutIntoPieces() {
    unstarted.addAll(Piece.cut(spans));
    unfinished = unstarted.size();
  }
}
