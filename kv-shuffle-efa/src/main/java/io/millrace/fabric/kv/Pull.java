package io.millrace.fabric.kv;

import java.util.ArrayDeque;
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

  final Deque<Piece> unstarted;
  int unfinished;

  Pull(List<Piece> pieces) {
    unstarted = new ArrayDeque<>(pieces);
    unfinished = pieces.size();
  }
}
