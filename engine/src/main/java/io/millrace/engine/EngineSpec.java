package io.millrace.engine;

import io.millrace.engine.backend.Limits;
import io.millrace.engine.backend.LoadedModel;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What an engine runs, and how.
 *
 * @param draftTokens the most tokens guessed ahead in a step; 0 for no speculation
 * @param draft the model that guesses, on the same device, or null to look guesses up in the prompt
 */
public record EngineSpec(
    LoadedModel model,
    Limits limits,
    boolean prefixCache,
    int draftTokens,
    @Nullable LoadedModel draft) {

  /** Each has a KV pool and a workspace of its own. */
  List<LoadedModel> models() {
    return draft == null ? List.of(model) : List.of(model, draft);
  }

  Drafter openDrafter(int pages) {
    return draft == null ? new PromptLookup() : new DraftModel(draft.open(limits, pages), limits);
  }
}
