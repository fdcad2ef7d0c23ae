package io.millrace.gpu;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.nio.file.StandardOpenOption.DSYNC;
import static java.nio.file.StandardOpenOption.WRITE;
import static java.util.Objects.requireNonNull;
import static org.bytedeco.cuda.global.nvrtc.NVRTC_SUCCESS;
import static org.bytedeco.cuda.global.nvrtc.nvrtcCompileProgram;
import static org.bytedeco.cuda.global.nvrtc.nvrtcCreateProgram;
import static org.bytedeco.cuda.global.nvrtc.nvrtcDestroyProgram;
import static org.bytedeco.cuda.global.nvrtc.nvrtcGetCUBIN;
import static org.bytedeco.cuda.global.nvrtc.nvrtcGetCUBINSize;
import static org.bytedeco.cuda.global.nvrtc.nvrtcGetProgramLog;
import static org.bytedeco.cuda.global.nvrtc.nvrtcGetProgramLogSize;
import static org.bytedeco.cuda.global.nvrtc.nvrtcVersion;

import io.millrace.engine.backend.DeviceException;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;
import org.bytedeco.cuda.nvrtc._nvrtcProgram;
import org.bytedeco.javacpp.BytePointer;
import org.bytedeco.javacpp.PointerPointer;
import org.bytedeco.javacpp.PointerScope;
import org.bytedeco.javacpp.SizeTPointer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Compiles the {@code .cu} resources with NVRTC, and keeps the machine code on disk. */
final class KernelCompiler {
  private static final Logger LOG = LoggerFactory.getLogger(KernelCompiler.class);
  private static final List<String> HEADERS =
      List.of(
          "numbers.cuh",
          "fp8.cuh",
          "norm.cuh",
          "step.cuh",
          "copies.cuh",
          "groups.cuh",
          "latent.cuh",
          "logits.cuh",
          "flash.cuh",
          "latent_flash.cuh",
          "hopper.cuh");

  private final List<String> headers = HEADERS.stream().map(KernelCompiler::resource).toList();
  private final List<String> options;
  private final Path cache;

  KernelCompiler(String architecture, List<String> macros, Path cache) {
    this.cache = cache;
    options =
        Stream.concat(
                Stream.of(
                    "--gpu-architecture=" + architecture,
                    "--std=c++17",
                    "--no-cache",
                    "--device-as-default-execution-space"),
                macros.stream().map(macro -> "-D" + macro))
            .toList();
  }

  static Path userCache() {
    String root = System.getenv().getOrDefault("XDG_CACHE_HOME", "");
    return (root.isEmpty() ? Path.of(System.getProperty("user.home"), ".cache") : Path.of(root))
        .resolve("millrace", "kernels");
  }

  byte[] compile(String file) {
    String source = resource(file + ".cu");
    int[] major = new int[1];
    int[] minor = new int[1];
    nvrtcVersion(major, minor);
    String inputs = List.of(major[0], minor[0], options, headers, source).toString();
    Path cached =
        cache.resolve(file + "-" + UUID.nameUUIDFromBytes(inputs.getBytes(UTF_8)) + ".cubin");
    try {
      return Files.readAllBytes(cached);
    } catch (IOException _) {
      byte[] code = runNvrtc(file + ".cu", source);
      keep(code, cached);
      return code;
    }
  }

  private byte[] runNvrtc(String file, String source) {
    _nvrtcProgram program = new _nvrtcProgram();
    try (PointerScope _ = new PointerScope()) {
      SizeTPointer size = new SizeTPointer(1).put(0);
      nvrtcCreateProgram(
          program,
          new BytePointer(source),
          new BytePointer(file),
          HEADERS.size(),
          strings(headers),
          strings(HEADERS));
      if (nvrtcCompileProgram(program, options.size(), strings(options)) != NVRTC_SUCCESS) {
        nvrtcGetProgramLogSize(program, size);
        byte[] log = new byte[(int) size.get()];
        nvrtcGetProgramLog(program, log);
        String message = new String(log, UTF_8).trim().replaceAll("\\s+", " ");
        throw new DeviceException("NVRTC could not compile " + file + ": " + message);
      }
      nvrtcGetCUBINSize(program, size);
      byte[] code = new byte[(int) size.get()];
      nvrtcGetCUBIN(program, code);
      return code;
    } finally {
      nvrtcDestroyProgram(program);
    }
  }

  private void keep(byte[] code, Path cached) {
    try {
      Path partial = Files.createTempFile(Files.createDirectories(cache), null, null);
      Files.move(Files.write(partial, code, WRITE, DSYNC), cached, ATOMIC_MOVE);
    } catch (IOException e) {
      LOG.warn("Cannot write {}, so it is compiled at every start: {}", cached, e.toString());
    }
  }

  private static PointerPointer<BytePointer> strings(List<String> strings) {
    return new PointerPointer<>(strings.toArray(String[]::new));
  }

  private static String resource(String name) {
    try (InputStream in = requireNonNull(KernelCompiler.class.getResourceAsStream(name), name)) {
      return new String(in.readAllBytes(), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
