package io.millrace.operators;

import io.millrace.model.ModelFolder;
import io.millrace.text.ChatTemplate;
import io.millrace.text.Tokenizer;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** A model's small files, loaded once in a process and shared by its operators. */
record ModelText(ModelFolder folder, Tokenizer tokenizer, Optional<ChatTemplate> template) {
  private static final Map<String, ModelText> LOADED = new ConcurrentHashMap<>();

  static ModelText of(ModelSettings model) {
    return LOADED.computeIfAbsent(
        model.name(),
        name -> {
          ModelFolder folder = ModelFolder.resolve(name);
          return new ModelText(
              folder, Tokenizer.load(folder.path()), ChatTemplate.load(folder.path()));
        });
  }
}
