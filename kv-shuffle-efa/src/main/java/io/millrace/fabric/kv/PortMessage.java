package io.millrace.fabric.kv;

import io.millrace.engine.transport.TransportException;
import io.millrace.fabric.ofi.Region;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** What ports say to each other. All but the first are the steps of staging one piece. */
sealed interface PortMessage {
  /** The caller's own bytes. */
  record Note(byte[] bytes) implements PortMessage {}

  /** Asks the owner to copy these spans of its pool, end to end, into a slot. */
  record Stage(long piece, List<Span> spans) implements PortMessage {}

  record Span(long offset, long bytes) {}

  /** The slot is filled and may be read. */
  record Ready(long piece, Region.Remote slot) implements PortMessage {}

  /** The slot has been read. */
  record Release(long piece) implements PortMessage {}

  /** Confirms that the slot held the piece until it was released. */
  record Released(long piece) implements PortMessage {}

  default ByteBuffer encode() {
    ByteBuffer out =
        switch (this) {
          case Note(byte[] bytes) -> start(0, bytes.length).put(bytes);
          case Stage(long piece, List<Span> spans) -> {
            ByteBuffer stage = start(1, (1 + 2 * spans.size()) * Long.BYTES).putLong(piece);
            spans.forEach(span -> stage.putLong(span.offset).putLong(span.bytes));
            yield stage;
          }
          case Ready(long piece, Region.Remote slot) ->
              start(2, 3 * Long.BYTES).putLong(piece).putLong(slot.address()).putLong(slot.key());
          case Release(long piece) -> start(3, Long.BYTES).putLong(piece);
          case Released(long piece) -> start(4, Long.BYTES).putLong(piece);
        };
    return out.flip();
  }

  static PortMessage decode(ByteBuffer in) {
    int tag = in.get();
    return switch (tag) {
      case 0 -> {
        byte[] bytes = new byte[in.remaining()];
        in.get(bytes);
        yield new Note(bytes);
      }
      case 1 -> {
        long piece = in.getLong();
        List<Span> spans = new ArrayList<>();
        while (in.hasRemaining()) {
          spans.add(new Span(in.getLong(), in.getLong()));
        }
        yield new Stage(piece, spans);
      }
      case 2 -> new Ready(in.getLong(), new Region.Remote(in.getLong(), in.getLong()));
      case 3 -> new Release(in.getLong());
      case 4 -> new Released(in.getLong());
      default -> throw new TransportException("a port got a message of unknown kind " + tag);
    };
  }

  private static ByteBuffer start(int tag, int bytes) {
    return ByteBuffer.allocate(1 + bytes).put((byte) tag);
  }
}
