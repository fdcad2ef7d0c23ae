package io.millrace.testkit;

import static io.millrace.engine.backend.Sampling.GREEDY;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.millrace.engine.backend.ExpertExchange;
import io.millrace.engine.backend.LoadedModel;
import io.millrace.model.Model;
import io.millrace.model.ModelException;
import io.millrace.model.Share;
import io.millrace.testkit.TinyModels.Reference;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** What a back end must do with a model that is split among ranks or workers, all on device 0. */
public abstract class ParallelContract extends Contract {
  protected static Stream<Arguments> everyModelAndDegree() {
    return TinyModels.all().stream()
        .flatMap(
            name ->
                TinyModels.load(name).graph().degrees().stream()
                    .skip(1)
                    .map(degree -> Arguments.of(name, degree)));
  }

  @ParameterizedTest
  @MethodSource("everyModelAndDegree")
  protected void ranksGiveTheLogitsOfTheWholeModel(String name, int degree) {
    try (LoadedModel model = load(TinyModels.load(name), degree);
        Rig rig = new Rig(model, Rig.LIMITS, 0)) {
      assertThat(rig.runner().kv()).hasSize(degree);
      rig.finish(rig.start(TinyModels.references(name).get(1)), 64, tolerance(name));
      rig.finish(rig.start(TinyModels.references(name).get(2)), 1, tolerance(name, 1));
    }
  }

  @ParameterizedTest
  @MethodSource("io.millrace.testkit.TinyVision#names")
  protected void everyRankSeesThePictures(String name) {
    try (LoadedModel model = load(TinyModels.load(name), 2)) {
      new VisionChecks(model, TinyVision.prompts(name), tolerance()).overlapped();
    }
  }

  @ParameterizedTest
  @CsvSource({
    "llama, 1, 2",
    "llama, 2, 1",
    "llama, 2, 2",
    "llama, 1, 4",
    "qwen3, 4, 2",
    "gpt2, 2, 1",
    "deepseek-v3, 1, 4",
    "deepseek-v3, 2, 1"
  })
  protected void headsRegroupedForAnotherDegreeContinueTheSequence(String name, int from, int to) {
    Reference reference = TinyModels.references(name).get(1);
    Model model = TinyModels.load(name).regroupingKv();
    int prompt = 120;
    try (LoadedModel first = load(model, from);
        LoadedModel second = load(model, to);
        Rig prefill = new Rig(first, Rig.LIMITS, 1);
        Rig decode = new Rig(second, Rig.LIMITS, 2)) {
      Cursor source = prefill.start(reference);
      prefill.run(List.of(source.next(prompt, null)));
      int[] pages = decode.allocate(reference.tokens().length);
      for (int i = 0; i < first.kvLayout().pagesFor(prompt); i++) {
        prefill.copyPage(source.pages()[i], decode, pages[i]);
      }
      decode.finish(new Cursor(reference, pages, prompt), 1, tolerance());
    }
  }

  @Test
  protected void aPageIsCopiedOnEveryRank() {
    List<Reference> references = TinyModels.references("llama");
    try (LoadedModel model = load(TinyModels.load("llama"), 2);
        Rig rig = new Rig(model, Rig.LIMITS, 0)) {
      OrderChecks.assertPageCopy(rig, references.get(0), references.get(1), tolerance());
    }
  }

  @Test
  protected void everyRankGoesOnFromTheTokenThatWasDrawn() {
    try (LoadedModel model = load(TinyModels.load("qwen2"), 2);
        Rig rig = new Rig(model, Rig.LIMITS, 0)) {
      assertThat(OrderChecks.decode(rig, true))
          .containsExactlyElementsOf(OrderChecks.decode(rig, false));
    }
  }

  @Test
  protected void aDegreeThatDoesNotDivideIsRefusedWithThoseThatWould() {
    assertThatThrownBy(() -> load(TinyModels.load("llama"), 3))
        .isInstanceOf(ModelException.class)
        .hasMessageContainingAll("3 ranks", "[1, 2, 4]");
  }

  /** The workers step at once, with chunks of different sizes. Of four, the last only serves. */
  @ParameterizedTest
  @CsvSource({"qwen3-moe, 2, 1", "qwen3-moe, 4, 2", "deepseek-v3, 4, 1", "fp8-deepseek-v3, 2, 2"})
  protected void expertsSpreadOverWorkersGiveTheLogitsOfTheWholeModel(
      String name, int count, int degree) {
    Model whole = TinyModels.load(name);
    List<Reference> references = TinyModels.references(name);
    try (var workers = new ExpertWorkers(count, share -> load(whole.withExperts(share), degree))) {
      CompletableFuture.allOf(
              IntStream.range(0, Math.max(2, count - 1))
                  .mapToObj(
                      worker ->
                          CompletableFuture.runAsync(
                              () -> {
                                try (Rig rig = new Rig(workers.model(worker), workers)) {
                                  rig.finish(
                                      rig.start(references.get(worker)),
                                      50 / (1 + 8 * worker),
                                      tolerance(name));
                                }
                              },
                              Thread.ofPlatform()::start))
                  .toArray(CompletableFuture[]::new))
          .join();
    }
  }

  @Test
  protected void oneFailedCallFailsTheStepWhileOthersAreUnanswered() {
    ExpertExchange failing =
        (worker, _) ->
            worker == 3
                ? CompletableFuture.failedFuture(new IllegalStateException("3 is lost"))
                : new CompletableFuture<>();
    try (LoadedModel model = load(TinyModels.load("qwen3-moe").withExperts(new Share(0, 4)), 1);
        Rig rig = new Rig(model, failing)) {
      Cursor cursor = rig.start(TinyModels.references("qwen3-moe").getFirst());
      assertThatThrownBy(() -> rig.run(List.of(cursor.next(300, GREEDY))))
          .hasMessageContaining("3 is lost");
    }
  }

  @Test
  protected void aShareOfTheExpertsDoesNotRunAlone() {
    try (LoadedModel model = load(TinyModels.load("qwen3-moe").withExperts(new Share(1, 2)), 1)) {
      assertThatThrownBy(() -> model.open(Rig.LIMITS, 1)).hasMessageContaining("experts");
    }
  }

  private LoadedModel load(Model model, int degree) {
    return backend().load(model, Collections.nCopies(degree, 0));
  }
}
