package io.millrace.cli.bench;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.millrace.cli.CommandException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import picocli.CommandLine;

class FabricCommandTest {
  private final StringWriter table = new StringWriter();

  @Test
  void allThreeWaysMoveTheBytesAndAreCompared(@TempDir Path folder) throws Exception {
    Path file = folder.resolve("figures.json");
    bench("--fabric tcp --size-mib 5 --page-kib 1024 --warmup 1 --repeats 2 --json " + file);

    JsonNode figures = new ObjectMapper().readTree(file.toFile());
    double pages = figures.at("/kv_transfer/median_gb_per_second").asDouble();
    assertThat(pages).isPositive();
    assertThat(figures.get("against_raw_rma").asDouble())
        .isEqualTo(pages / figures.at("/raw_rma/median_gb_per_second").asDouble());
    assertThat(figures.get("against_stock_shuffle").asDouble())
        .isEqualTo(pages / figures.at("/stock_shuffle/median_gb_per_second").asDouble());
    assertThat(table.toString()).startsWith("tcp of libfabric").hasLineCount(6);
  }

  @Test
  void aSizeThatIsNoWholeNumberOfPagesIsRefused() {
    assertThatThrownBy(() -> bench("--size-mib 12"))
        .isInstanceOf(CommandException.class)
        .hasMessageContaining("whole number of pages");
  }

  @Test
  void aContenderThatMovesNothingIsCaughtDespiteAnEarlierTransfer() {
    MemorySegment sent = MemorySegment.ofArray(new byte[] {1, 2});
    MemorySegment landed = MemorySegment.ofArray(new byte[] {1, 2});
    record Idle(String name, long move) implements Race.Contender {}
    assertThatThrownBy(() -> Race.run(List.of(new Idle("Idling", 1)), sent, landed, 0, 1))
        .hasMessage("Idling delivered a wrong byte at offset 0.");
  }

  private void bench(String arguments) throws Exception {
    var command = new FabricCommand();
    new CommandLine(command).setOut(new PrintWriter(table, true)).parseArgs(arguments.split(" "));
    command.call();
  }
}
