package io.millrace.fabric.link;

import io.millrace.engine.transport.TransportException;
import java.util.Base64;
import java.util.HexFormat;

/**
 * How to reach an endpoint, and what a peer must share with it.
 *
 * @param protocol the version of all that this module puts on the wire
 * @param library libfabric's version
 * @param id random, so that it differs even where a provider reuses a name
 * @param name the provider's address, in Base64
 */
public record Address(int protocol, String provider, String library, long id, String name) {
  static final int PROTOCOL = 1;

  static Address of(String provider, String library, long id, byte[] name) {
    String encoded = Base64.getUrlEncoder().withoutPadding().encodeToString(name);
    return new Address(PROTOCOL, provider, library, id, encoded);
  }

  public static Address parse(String text) {
    String[] parts = text.split(":", -1);
    try {
      if (parts.length < 5) {
        throw new IllegalArgumentException("too few fields");
      }
      long id = HexFormat.fromHexDigitsToLong(parts[3]);
      Address address = new Address(Integer.parseInt(parts[0]), parts[1], parts[2], id, parts[4]);
      if (address.rawName().length == 0) {
        throw new IllegalArgumentException("no name");
      }
      return address;
    } catch (IllegalArgumentException e) {
      throw new TransportException("'%s' is not a fabric address".formatted(text), e);
    }
  }

  /** Different versions of libfabric hang instead of refusing each other, so we compare first. */
  void requireCompatible(Address peer) {
    requireSame("Millrace fabric protocol", protocol, peer.protocol);
    requireSame("provider", provider, peer.provider);
    requireSame("libfabric", library, peer.library);
  }

  byte[] rawName() {
    return Base64.getUrlDecoder().decode(name);
  }

  @Override
  public String toString() {
    return protocol
        + ":"
        + provider
        + ":"
        + library
        + ":"
        + HexFormat.of().toHexDigits(id)
        + ":"
        + name;
  }

  private static void requireSame(String what, Object ours, Object theirs) {
    if (!ours.equals(theirs)) {
      throw new TransportException(
          "it uses %s %s, but this process uses %s; give every worker the same"
              .formatted(what, theirs, ours));
    }
  }
}
