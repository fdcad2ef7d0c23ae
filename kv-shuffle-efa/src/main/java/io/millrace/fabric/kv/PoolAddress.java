package io.millrace.fabric.kv;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.millrace.engine.backend.KvLayout;
import io.millrace.engine.transport.TransportException;
import io.millrace.fabric.ofi.Region;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a port's address says of its pages.
 *
 * @param layout the values of the layout's fields
 * @param start where the first page is read, or null if pages must be staged first
 */
record PoolAddress(List<String> layout, long pages, Region.@Nullable Remote start) {
  private static final List<String> FIELDS =
      List.of("model", "precision", "order", "pageTokens", "layers", "kvHeads", "headWidth");
  private static final String STAGED = "staged";

  static List<String> describe(KvLayout layout) {
    return Stream.of(
            layout.model(),
            layout.precision().name(),
            layout.order(),
            layout.pageTokens(),
            layout.layers(),
            layout.kvHeads(),
            layout.headWidth())
        .map(String::valueOf)
        .toList();
  }

  static PoolAddress parse(String text) {
    List<String> parts = Arrays.asList(text.split(",", -1));
    try {
      List<String> layout =
          parts.subList(2, 2 + FIELDS.size()).stream()
              .map(value -> URLDecoder.decode(value, UTF_8))
              .toList();
      return new PoolAddress(layout, Long.parseLong(parts.get(0)), parseStart(parts.get(1)));
    } catch (IllegalArgumentException | IndexOutOfBoundsException e) {
      throw new TransportException("'%s' does not describe a KV pool".formatted(text), e);
    }
  }

  void requireSameLayout(PoolAddress peer) {
    for (int i = 0; i < FIELDS.size(); i++) {
      if (!layout.get(i).equals(peer.layout.get(i))) {
        throw new TransportException(
            "KV layouts differ in %s: the peer has %s and this worker has %s; configure both alike"
                .formatted(FIELDS.get(i), peer.layout.get(i), layout.get(i)));
      }
    }
  }

  void requirePages(String whose, int[] numbers) {
    for (int page : numbers) {
      if (page < 0 || page >= pages) {
        throw new TransportException(
            "page %d is outside %s pool of %d pages".formatted(page, whose, pages));
      }
    }
  }

  @Override
  public String toString() {
    List<String> parts = new ArrayList<>();
    parts.add(Long.toString(pages));
    parts.add(start == null ? STAGED : "%x.%x".formatted(start.address(), start.key()));
    layout.forEach(value -> parts.add(URLEncoder.encode(value, UTF_8)));
    return String.join(",", parts);
  }

  private static Region.@Nullable Remote parseStart(String text) {
    if (text.equals(STAGED)) {
      return null;
    }
    String[] numbers = text.split("\\.", -1);
    return new Region.Remote(
        Long.parseUnsignedLong(numbers[0], 16), Long.parseUnsignedLong(numbers[1], 16));
  }
}
