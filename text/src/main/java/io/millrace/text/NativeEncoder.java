package io.millrace.text;

import ai.djl.huggingface.tokenizers.jni.LibUtils;
import ai.djl.huggingface.tokenizers.jni.TokenizersLibrary;
import io.millrace.model.ModelException;
import java.util.Arrays;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

/**
 * Owns one of Hugging Face's Rust tokenizers. It calls DJL's JNI layer directly, since the class
 * above that copies every token's string, span and masks into Java, and reports usage.
 */
final class NativeEncoder implements AutoCloseable {
  static {
    // DJL reads these as its classes load. Without them it phones home and downloads natives.
    System.setProperty("ai.djl.offline", "true");
    System.setProperty("OPT_OUT_TRACKING", "true");
    System.setProperty("RUST_FLAVOR", "cpu");
  }

  // Encoding with a freed tokenizer would kill the JVM.
  private final ReadWriteLock lifetime = new ReentrantReadWriteLock();
  private final TokenizersLibrary library = loadLibrary();
  private final long handle;
  private boolean closed;

  NativeEncoder(String tokenizerJson) {
    handle = library.createTokenizerFromString(tokenizerJson);
    library.disableTruncation(handle);
    library.disablePadding(handle);
  }

  private static TokenizersLibrary loadLibrary() {
    try {
      LibUtils.checkStatus();
      return TokenizersLibrary.LIB;
    } catch (RuntimeException | LinkageError e) {
      throw new ModelException(
          "the tokenizer's native library did not load (%s); set DJL_CACHE_DIR to a writable folder"
              .formatted(e),
          e);
    }
  }

  int[] encode(String text, boolean addSpecialTokens) {
    lifetime.readLock().lock();
    try {
      if (closed) {
        throw new IllegalStateException("The tokenizer is closed");
      }
      return ids(text, addSpecialTokens);
    } finally {
      lifetime.readLock().unlock();
    }
  }

  private int[] ids(String text, boolean addSpecialTokens) {
    long encoding;
    try {
      encoding = library.encode(handle, text, addSpecialTokens);
    } catch (RuntimeException e) {
      throw new TextException("The tokenizer cannot encode this text: " + e.getMessage(), e);
    }
    try {
      return Arrays.stream(library.getTokenIds(encoding)).mapToInt(Math::toIntExact).toArray();
    } finally {
      library.deleteEncoding(encoding);
    }
  }

  @Override
  public void close() {
    lifetime.writeLock().lock();
    try {
      if (!closed) {
        closed = true;
        library.deleteTokenizer(handle);
      }
    } finally {
      lifetime.writeLock().unlock();
    }
  }
}
