package io.millrace.testkit;

import static io.millrace.engine.backend.Sampling.GREEDY;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.backend.LoadedModel;
import io.millrace.engine.backend.Readout;
import io.millrace.engine.backend.Sampling;
import io.millrace.engine.backend.Slice;
import io.millrace.model.Model;
import io.millrace.model.ModelFolder;
import io.millrace.testkit.TinyModels.Reference;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** What every back end must do. A back end's test extends this class. */
public abstract class BackendContract extends Contract {
  private static final String EVERY_MODEL = "io.millrace.testkit.TinyModels#all";
  private static final String EVERY_VLM = "io.millrace.testkit.TinyVision#names";

  @ParameterizedTest
  @MethodSource(EVERY_VLM)
  protected void logitsOfImagesAndVideoMatchTheOracleWhereverChunksEnd(String name) {
    withVision(name, VisionChecks::inChunks);
  }

  @ParameterizedTest
  @MethodSource(EVERY_VLM)
  protected void picturesOfManyPromptsShareOnePassOfTheTower(String name) {
    withVision(name, VisionChecks::together);
  }

  @ParameterizedTest
  @MethodSource(EVERY_VLM)
  protected void featureRowsAreWrittenAgainWhileTheStepBeforeRuns(String name) {
    withVision(name, VisionChecks::overlapped);
  }

  @ParameterizedTest
  @MethodSource(EVERY_VLM)
  protected void aRunnerWithOnlyThePagesOfMediaContinuesTheSequence(String name) {
    withVision(name, VisionChecks::handedOff);
  }

  @ParameterizedTest
  @MethodSource(EVERY_VLM)
  protected void aTowerWithRandomWeightsGivesFiniteLogitsThatDependOnThePixels(String name) {
    Model random = ModelFolder.resolve(TinyModels.folder(name).toString()).withRandomWeights(1);
    try (LoadedModel model = backend().load(random, 0)) {
      new VisionChecks(model, TinyVision.prompts(name), tolerance()).withoutOracle();
    }
  }

  @ParameterizedTest
  @MethodSource(EVERY_MODEL)
  protected void logitsMatchTheOracleWholeInChunksAndTokenByToken(String name) {
    withRig(
        TinyModels.load(name),
        rig -> {
          for (Reference reference : TinyModels.references(name)) {
            for (int chunk : new int[] {300, 129, 64, 23, 2, 1}) {
              rig.finish(rig.start(reference), chunk, tolerance(name, chunk));
            }
          }
        });
  }

  @ParameterizedTest
  @MethodSource(EVERY_MODEL)
  protected void raggedBatchesOfPromptsAndSingleTokensMatchTheOracle(String name) {
    List<Reference> references = TinyModels.references(name);
    withRig(
        TinyModels.load(name),
        rig -> {
          Random random = new Random(7);
          List<Cursor> live = new ArrayList<>();
          for (int i = 0; i < Rig.LIMITS.sequences(); i++) {
            live.add(rig.start(references.get(i % references.size())));
          }
          while (!live.isEmpty()) {
            Collections.shuffle(live, random);
            runRaggedStep(
                rig, live.subList(0, 1 + random.nextInt(live.size())), random, tolerance(name));
            live.removeIf(cursor -> cursor.remaining() == 0);
          }
        });
  }

  @ParameterizedTest
  @MethodSource(EVERY_MODEL)
  protected void whatAnEarlierSequenceLeftInAPageChangesNothing(String name) {
    List<Reference> references = TinyModels.references(name);
    withRig(
        TinyModels.load(name),
        rig -> {
          for (int chunk : new int[] {1, 37}) {
            Cursor earlier = rig.start(references.get(0));
            rig.finish(earlier, 300, tolerance(name));
            rig.finish(new Cursor(references.get(1), earlier.pages(), 0), chunk, tolerance(name));
          }
        });
  }

  @ParameterizedTest
  @MethodSource(EVERY_MODEL)
  protected void pagesCopiedToAnotherRunnerContinueTheSequence(String name) {
    Reference reference = TinyModels.references(name).getFirst();
    int prompt = 270;
    try (LoadedModel model = backend().load(TinyModels.load(name), 0);
        Rig prefill = new Rig(model, Rig.LIMITS, 1);
        Rig decode = new Rig(model, Rig.LIMITS, 2)) {
      assertThat(decode.runner().kv().getFirst().layout()).isEqualTo(model.kvLayout());
      Cursor source = prefill.start(reference);
      prefill.run(List.of(source.next(prompt, null)));
      int[] pages = decode.allocate(reference.tokens().length);
      for (int i = 0; i < model.kvLayout().pagesFor(prompt); i++) {
        prefill.copyPage(source.pages()[i], decode, pages[i]);
      }
      decode.finish(new Cursor(reference, pages, prompt), 1, tolerance(name));
    }
  }

  @ParameterizedTest
  @MethodSource(EVERY_MODEL)
  protected void singleTokensOfOneSequenceInOneStepSeeThoseBeforeThem(String name) {
    List<Reference> references = TinyModels.references(name);
    withRig(
        TinyModels.load(name),
        rig -> {
          for (int run : new int[] {3, 7, 15}) {
            Cursor cursor = rig.start(references.get(0));
            Cursor other = rig.start(references.get(1));
            while (cursor.remaining() > 0) {
              List<Slice> step = new ArrayList<>();
              if (run == 7 && other.remaining() > 0) {
                step.add(other.next(5, null));
              }
              rig.runSingly(step, cursor, run, tolerance(name));
            }
          }
        });
  }

  @Test
  protected void oneThreadRunsTwoModelsInTurn() {
    try (LoadedModel target = backend().load(TinyModels.load("qwen3"), 0);
        LoadedModel draft = backend().load(TinyModels.load("llama"), 0);
        Rig first = new Rig(target, Rig.LIMITS, 1);
        Rig second = new Rig(draft, Rig.LIMITS, 1)) {
      Cursor verified = first.start(TinyModels.references("qwen3").getFirst());
      Cursor drafted = second.start(TinyModels.references("llama").getFirst());
      while (verified.remaining() > 0) {
        first.runner().submit(List.of(verified.next(5, GREEDY)));
        second.runSingly(List.of(), drafted, 5, tolerance());
        first.runner().collect();
        verified.assertLogits(first.runner().logits(0), tolerance());
      }
    }
  }

  @Test
  protected void twoRunnersShareAModelFromTwoThreads()
      throws InterruptedException, ExecutionException {
    List<Reference> references = TinyModels.references("qwen3");
    CyclicBarrier bothOpen = new CyclicBarrier(2);
    try (LoadedModel model = backend().load(TinyModels.load("qwen3"), 0);
        ExecutorService threads = Executors.newFixedThreadPool(2)) {
      List<Callable<Boolean>> jobs = new ArrayList<>();
      for (Reference reference : references.subList(0, 2)) {
        jobs.add(
            () -> {
              try (Rig rig = new Rig(model, Rig.LIMITS, reference.tokens().length)) {
                bothOpen.await(2, TimeUnit.MINUTES);
                for (int chunk : new int[] {1, 100, 3, 50, 1}) {
                  rig.finish(rig.start(reference), chunk, tolerance());
                }
              }
              return true;
            });
      }
      for (Future<Boolean> job : threads.invokeAll(jobs)) {
        job.get();
      }
    }
  }

  @Test
  protected void twoStepsInFlightGiveTheTokensOfOneAtATime() {
    withRig(
        TinyModels.load("qwen2"),
        rig ->
            assertThat(OrderChecks.decode(rig, true))
                .containsExactlyElementsOf(OrderChecks.decode(rig, false)));
  }

  @Test
  protected void samplingFollowsItsRules() {
    withRig(TinyModels.load("gpt2"), rig -> SamplingChecks.assertRules(rig, 1, 12));
  }

  @Test
  protected void samplingFollowsItsRulesOverALargeVocabulary(@TempDir Path folder)
      throws IOException {
    withRig(randomModel(folder), rig -> SamplingChecks.assertRules(rig, 0.1f, 2));
  }

  @Test
  protected void samplesOverManySeedsHaveTheModelsDistribution() {
    withRig(
        TinyModels.load("qwen2"),
        rig -> {
          SamplingChecks.assertDistribution(rig, new Sampling(0.8f, 0, 1, 0));
          SamplingChecks.assertDistribution(rig, new Sampling(1.5f, 12, 0.7f, 0));
          SamplingChecks.assertDistribution(rig, new Sampling(1.2f, 0, 1, 0, 0.2f));
        });
  }

  @Test
  protected void editsChoicesScoresAndLogprobsShareAStep() {
    withRig(
        TinyModels.load("gpt2"),
        rig -> ReadoutChecks.assertMixes(rig, 1, 30, Readout.MOST_CHOICES));
  }

  @Test
  protected void editsChoicesScoresAndLogprobsShareAStepOverALargeVocabulary(@TempDir Path folder)
      throws IOException {
    withRig(randomModel(folder), rig -> ReadoutChecks.assertMixes(rig, 0.2f, 2, 2));
  }

  @Test
  protected void promptScoresMatchTheOracle() {
    withRig(
        TinyModels.load("qwen3"),
        rig -> {
          for (int chunk : new int[] {Rig.LIMITS.sequences(), 17, 1}) {
            ReadoutChecks.assertScores(
                rig, TinyModels.references("qwen3").get(1), chunk, tolerance());
          }
        });
  }

  @Test
  protected void editsThatComeLateGiveTheSamplesOfOneStepAtATime() {
    withRig(TinyModels.load("qwen2"), OrderChecks::assertLateEdits);
  }

  @Test
  protected void aPageIsCopiedBetweenTheStepsAroundIt() {
    List<Reference> references = TinyModels.references("llama");
    withRig(
        TinyModels.load("llama"),
        rig -> OrderChecks.assertPageCopy(rig, references.get(0), references.get(1), tolerance()));
  }

  @Test
  protected void aRowWithNoTokenToChooseFailsAlone() {
    Reference reference = TinyModels.references("llama").getFirst();
    withRig(
        TinyModels.load("llama"),
        rig -> OrderChecks.assertRowsFailAlone(rig, reference, tolerance()));
  }

  @Test
  protected void callsOutOfOrderOrOutOfBoundsAreRefused() {
    withRig(TinyModels.load("llama"), OrderChecks::assertMisuseIsRefused);
  }

  @Test
  protected void randomWeightsGiveFiniteLogitsThatVary(@TempDir Path folder) throws IOException {
    withRig(
        randomModel(folder),
        rig -> {
          rig.generate(List.of(IntStream.range(50_100, 50_200).toArray()), 3);
          float[] logits = rig.runner().logits(0);
          double squares =
              IntStream.range(0, logits.length).mapToDouble(i -> logits[i] * logits[i]).sum();
          assertThat(logits).hasSize(50_257);
          // A normalized row of 128 times weights of deviation 0.02 has a deviation of 0.23.
          assertThat(Math.sqrt(squares / logits.length)).isBetween(0.15, 0.35);
        });
  }

  private void withVision(String name, Consumer<VisionChecks> check) {
    try (LoadedModel model = backend().load(TinyModels.load(name), 0)) {
      check.accept(new VisionChecks(model, TinyVision.prompts(name), tolerance()));
    }
  }

  private void withRig(Model model, Consumer<Rig> test) {
    try (LoadedModel loaded = backend().load(model, 0);
        Rig rig = new Rig(loaded, Rig.LIMITS, 0)) {
      test.accept(rig);
    }
  }

  /** A third of the steps only decode. In the rest, chunks come between the single tokens. */
  private static void runRaggedStep(
      Rig rig, List<Cursor> cursors, Random random, double tolerance) {
    boolean decodeOnly = random.nextInt(3) == 0;
    int spare = Rig.LIMITS.stepTokens() - cursors.size();
    List<Slice> step = new ArrayList<>();
    List<Cursor> sampled = new ArrayList<>();
    for (Cursor cursor : cursors) {
      int extra = decodeOnly || random.nextInt(3) > 0 ? 0 : Math.min(spare, random.nextInt(90));
      spare -= extra;
      boolean samples = decodeOnly || random.nextInt(4) > 0;
      step.add(cursor.next(1 + extra, samples ? GREEDY : null));
      if (samples) {
        sampled.add(cursor);
      }
    }
    int[] tokens = rig.run(step);
    for (int i = 0; i < tokens.length; i++) {
      float[] logits = rig.runner().logits(i);
      sampled.get(i).assertLogits(logits, tolerance);
      new ReferenceSampler(logits, GREEDY).assertChooses(tokens[i], 0);
    }
  }

  private static Model randomModel(Path folder) throws IOException {
    Files.writeString(
        folder.resolve("config.json"),
        """
        {"architectures": ["LlamaForCausalLM"], "hidden_size": 128, "intermediate_size": 256,
         "num_attention_heads": 2, "num_key_value_heads": 1, "num_hidden_layers": 2,
         "max_position_embeddings": 512, "vocab_size": 50257}
        """);
    return ModelFolder.resolve(folder.toString()).withRandomWeights(3);
  }
}
