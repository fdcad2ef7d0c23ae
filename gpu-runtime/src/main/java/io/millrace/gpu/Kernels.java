package io.millrace.gpu;

import static io.millrace.gpu.Device.check;
import static java.util.stream.Collectors.toMap;
import static org.bytedeco.cuda.global.cudart.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
import static org.bytedeco.cuda.global.cudart.CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK;
import static org.bytedeco.cuda.global.cudart.cuFuncGetAttribute;
import static org.bytedeco.cuda.global.cudart.cuFuncSetAttribute;
import static org.bytedeco.cuda.global.cudart.cuModuleGetFunction;
import static org.bytedeco.cuda.global.cudart.cuModuleLoadData;
import static org.bytedeco.cuda.global.cudart.cuModuleUnload;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.bytedeco.cuda.cudart.CUfunc_st;
import org.bytedeco.cuda.cudart.CUmod_st;
import org.bytedeco.javacpp.BytePointer;

/** The kernels for one shape of decoder or tower, loaded on a device. */
final class Kernels {
  static final List<String> TOWER_FILES = List.of("tower", "patch_attention");

  private final Map<String, CUmod_st> modules = new HashMap<>();
  private final boolean hopper;

  Kernels(Resources resources, Shape shape, String... moreFiles) {
    this(resources, shape, resources.device().capability() == 90, moreFiles);
  }

  /** Only Hopper runs {@code hopper} kernels, but it runs the others too. */
  Kernels(Resources resources, Shape shape, boolean hopper, String... moreFiles) {
    this(resources, shape.macros(), files(shape, hopper, moreFiles), hopper);
  }

  Kernels(Resources resources, TowerShape shape) {
    this(resources, shape.macros(), TOWER_FILES, false);
  }

  private Kernels(Resources resources, List<String> macros, List<String> files, boolean hopper) {
    this.hopper = hopper;
    String architecture = "sm_" + resources.device().capability() + (hopper ? "a" : "");
    KernelCompiler compiler = new KernelCompiler(architecture, macros, KernelCompiler.userCache());
    files.parallelStream()
        .collect(toMap(file -> file, compiler::compile))
        .forEach((file, code) -> modules.put(file, load(resources, code)));
  }

  static List<String> files(Shape shape, boolean hopper, String... more) {
    List<String> files =
        new ArrayList<>(List.of("weights", "rows", "product", "edit", "sample", "logprobs"));
    String prefill = hopper ? "hopper_attention" : "prefill_attention";
    files.addAll(
        shape.latent() == null
            ? List.of("store_kv", "decode_attention", prefill)
            : List.of(
                "store_latent",
                LatentAttention.file(shape.latent(), hopper),
                GroupedProducts.FILE));
    if (shape.experts() != null) {
      files.addAll(List.of("experts", GroupedProducts.FILE));
    }
    files.addAll(List.of(more));
    if (hopper && files.contains(GroupedProducts.FILE)) {
      files.add(HopperProducts.FILE);
    }
    return files.stream().distinct().toList();
  }

  boolean has(String file) {
    return modules.containsKey(file);
  }

  boolean hopper() {
    return hopper;
  }

  Kernel find(String file, String name) {
    return find(file, name, 0);
  }

  /** A kernel's block is as large as its launch bounds say. */
  Kernel find(String file, String name, int sharedBytes) {
    CUfunc_st function = new CUfunc_st();
    int[] threads = new int[1];
    String attempt = "load the kernel " + name;
    check(cuModuleGetFunction(function, modules.get(file), name), attempt);
    check(cuFuncGetAttribute(threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function), attempt);
    check(
        cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, sharedBytes),
        attempt);
    return new Kernel(function, threads[0], sharedBytes);
  }

  private static CUmod_st load(Resources resources, byte[] code) {
    CUmod_st module = new CUmod_st();
    try (BytePointer image = new BytePointer(code)) {
      check(cuModuleLoadData(module, image), "load its kernels");
    }
    resources.onClose(() -> cuModuleUnload(module));
    return module;
  }
}
