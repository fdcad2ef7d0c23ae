package io.millrace.operators;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.backend.Backend;
import io.millrace.engine.backend.LoadedModel;
import io.millrace.model.Model;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class SeatTest {
  private record Gpus(String name, int devices, Optional<String> obstacle) implements Backend {
    @Override
    public LoadedModel load(Model model, int device) {
      throw new UnsupportedOperationException();
    }
  }

  @Test
  void workersGetDistinctGpusFromThoseThatFlinkGave() {
    var backend = new Gpus("cuda", 8, Optional.empty());
    List<Integer> given = List.of(6, 2);

    try (Seat first = Seat.take(backend, given)) {
      assertThat(first.index()).isEqualTo(2);
      for (int restart = 0; restart < 2; restart++) {
        try (Seat second = Seat.take(backend, given)) {
          assertThat(second.index()).isEqualTo(6);
        }
      }
    }
  }
}
