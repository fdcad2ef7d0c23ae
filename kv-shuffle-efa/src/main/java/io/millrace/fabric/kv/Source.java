package io.millrace.fabric.kv;

import io.millrace.fabric.link.Link;
import java.util.concurrent.CompletableFuture;

/** One peer's pages, for as long as a link to it lasts. */
sealed interface Source extends Link.Handler permits Puller, Borrower {
  /** The name of the path that the pages take, once it is set up. */
  CompletableFuture<String> path();

  void add(Pull pull);
}
