package io.millrace.fabric.ofi;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;

import io.millrace.engine.transport.TransportException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.HexFormat;

/**
 * Wakes a sleeping thread, from this process or another on the host. It is an abstract Unix socket,
 * which carries no data, has no file, and vanishes with its owner.
 */
public final class Doorbell implements AutoCloseable {
  private static final long SOCKET = C.libc("socket");
  private static final long BIND = C.libc("bind");
  private static final long CONNECT = C.libc("connect");
  private static final long SEND = C.libc("send");
  private static final long RECV = C.libc("recv");
  private static final long PPOLL = C.libc("ppoll");
  private static final long CLOSE = C.libc("close");
  private static final short AF_UNIX = 1;
  private static final int DGRAM_NONBLOCK_CLOEXEC = 0x2 | 0x800 | 0x80000;
  private static final int MSG_NOSIGNAL = 0x4000;
  private static final short POLLIN = 1;
  private static final long POLLFD_BYTES = 8;
  private static final long POLLFD_EVENTS = 4;
  private static final long POLLFD_REVENTS = 6;
  private static final long SECOND = 1_000_000_000;

  private final int socket = openSocket();
  private final MemorySegment timeout = Arena.ofAuto().allocate(JAVA_LONG, 2);
  private MemorySegment watched = MemorySegment.NULL;

  public Doorbell(long id) {
    if (!attach(BIND, socket, id)) {
      close();
      throw new TransportException("cannot bind a Unix socket to wake the fabric's thread");
    }
  }

  /** Sleeps until the bell rings, one of the descriptors is readable, or the time is up. */
  public void await(int[] descriptors, long nanos) {
    int count = descriptors.length + 1;
    if (watched.byteSize() < count * POLLFD_BYTES) {
      watched = Arena.ofAuto().allocate(count * POLLFD_BYTES, Long.BYTES);
    }
    for (int i = 0; i < count; i++) {
      watched.set(JAVA_INT, i * POLLFD_BYTES, i == 0 ? socket : descriptors[i - 1]);
      watched.set(JAVA_SHORT, i * POLLFD_BYTES + POLLFD_EVENTS, POLLIN);
    }
    timeout.setAtIndex(JAVA_LONG, 0, nanos / SECOND);
    timeout.setAtIndex(JAVA_LONG, 1, nanos % SECOND);
    C.call(PPOLL, watched.address(), count, timeout.address(), 0);
    if (watched.get(JAVA_SHORT, POLLFD_REVENTS) != 0) {
      while (C.call(RECV, socket, 0, 0, 0) >= 0) {
        // Rings that piled up count as one.
      }
    }
  }

  @Override
  public void close() {
    C.call(CLOSE, socket);
  }

  /** Rings one bell. Each has a socket of its own, so that a deaf bell cannot clog the others. */
  public static final class Button implements AutoCloseable {
    private final int socket = openSocket();
    private final long id;

    public Button(long id) {
      this.id = id;
    }

    /** Returns whether the bell still exists. It must have done so once before {@link #ring}. */
    public boolean connect() {
      return attach(CONNECT, socket, id);
    }

    /** A failure means that the bell is already ringing, or gone. */
    public void ring() {
      C.call(SEND, socket, 0, 0, MSG_NOSIGNAL);
    }

    @Override
    public void close() {
      C.call(CLOSE, socket);
    }
  }

  private static int openSocket() {
    int socket = C.callInt(SOCKET, AF_UNIX, DGRAM_NONBLOCK_CLOEXEC, 0);
    if (socket < 0) {
      throw new TransportException("cannot open a Unix socket: raise the limit on open files");
    }
    return socket;
  }

  private static boolean attach(long function, int socket, long id) {
    String name = "\0millrace-" + HexFormat.of().toHexDigits(id);
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment address = arena.allocate(Abi.STRUCT_BYTES, Long.BYTES);
      address.set(JAVA_SHORT, 0, AF_UNIX);
      address.setString(Short.BYTES, name);
      return C.callInt(function, socket, address.address(), Short.BYTES + name.length()) == 0;
    }
  }
}
