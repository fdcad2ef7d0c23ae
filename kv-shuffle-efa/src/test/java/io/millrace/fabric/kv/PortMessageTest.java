package io.millrace.fabric.kv;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.fabric.kv.PortMessage.Ready;
import io.millrace.fabric.kv.PortMessage.Release;
import io.millrace.fabric.kv.PortMessage.Released;
import io.millrace.fabric.kv.PortMessage.Span;
import io.millrace.fabric.kv.PortMessage.Stage;
import io.millrace.fabric.ofi.Region.Remote;
import java.util.List;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.AlphaChars;
import net.jqwik.api.constraints.Chars;
import net.jqwik.api.constraints.Size;

class PortMessageTest {
  @Property(tries = 100, seed = "7")
  void stagingMessagesSurviveTheWire(
      @ForAll long piece, @ForAll long key, @ForAll @Size(max = 16) List<Long> offsets) {
    List<Span> spans = offsets.stream().map(offset -> new Span(offset, ~offset)).toList();
    for (PortMessage message :
        List.of(
            new Stage(piece, spans),
            new Ready(piece, new Remote(~key, key)),
            new Release(piece),
            new Released(piece))) {
      assertThat(PortMessage.decode(message.encode())).isEqualTo(message);
    }
  }

  @Property(tries = 100, seed = "8")
  void poolAddressesSurviveAsText(
      @ForAll @Size(7) List<@AlphaChars @Chars({',', '/', '%', ' ', '+', 'é'}) String> layout,
      @ForAll long key,
      @ForAll boolean staged) {
    PoolAddress address = new PoolAddress(layout, 12, staged ? null : new Remote(~key, key));
    assertThat(PoolAddress.parse(address.toString())).isEqualTo(address);
  }
}
