package io.millrace.cli.bench;

import io.millrace.cli.CommandException;
import io.millrace.engine.transport.Port;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.ExecutionException;
import java.util.stream.IntStream;

/** Pulls the cargo as a worker pulls KV pages. They go last to first, so that none are merged. */
final class PageTransfer implements Race.Contender, AutoCloseable {
  private final Port port;
  private final String peer;
  private final int[] pages;

  PageTransfer(Cargo cargo, MemorySegment landed, CargoSender sender) {
    port = cargo.openPort(landed);
    peer = sender.portAddress;
    pages = IntStream.range(0, cargo.pages()).map(i -> cargo.pages() - 1 - i).toArray();
  }

  @Override
  public String name() {
    return "KV transfer";
  }

  @Override
  public long move() throws InterruptedException {
    long start = System.nanoTime();
    try {
      port.pull(peer, pages, pages).get();
    } catch (ExecutionException e) {
      throw new CommandException("The KV transfer failed: " + e.getMessage());
    }
    return System.nanoTime() - start;
  }

  @Override
  public void close() {
    port.close();
  }
}
