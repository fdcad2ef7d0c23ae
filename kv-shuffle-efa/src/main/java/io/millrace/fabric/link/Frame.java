package io.millrace.fabric.link;

import io.millrace.engine.transport.TransportException;
import java.nio.ByteBuffer;

/**
 * What one libfabric send carries.
 *
 * @param link the receiver's number for the link
 * @param sequence counts a link's frames in one direction, and wraps around
 */
record Frame(Kind kind, long link, int sequence, ByteBuffer payload) {
  static final int HEADER_BYTES = Byte.BYTES + Long.BYTES + Integer.BYTES;

  /** The ordinals are on the wire. */
  enum Kind {
    /** Opens a link. It holds the id of the endpoint it is meant for, and the sender's address. */
    HELLO,
    /** Shows that the sender is alive. The first one answers HELLO. */
    PING,
    /** A piece of a message, with more to come. */
    PART,
    /** The last piece of a message. */
    LAST,
    /** Ends a link, and says why. */
    BYE,
    /** On shm, asks the peer to poll the queue that the sender's reads go to. */
    SERVE,
    /** Answers SERVE, and holds that queue's name. */
    SERVED
  }

  private static final Kind[] KINDS = Kind.values();

  /** Copies the payload, so the buffer is free afterwards. */
  static Frame read(ByteBuffer buffer) {
    int kind = buffer.remaining() < HEADER_BYTES ? -1 : buffer.get();
    if (kind < 0 || kind >= KINDS.length) {
      throw new TransportException("what arrived is not a Millrace frame");
    }
    long link = buffer.getLong();
    int sequence = buffer.getInt();
    byte[] payload = new byte[buffer.remaining()];
    buffer.get(payload);
    return new Frame(KINDS[kind], link, sequence, ByteBuffer.wrap(payload));
  }

  /** Returns the number of bytes written. */
  @SuppressWarnings("EnumOrdinal") // A test pins the bytes of each kind.
  int write(ByteBuffer buffer) {
    buffer.put((byte) kind.ordinal()).putLong(link).putInt(sequence).put(payload.duplicate());
    return HEADER_BYTES + payload.remaining();
  }
}
