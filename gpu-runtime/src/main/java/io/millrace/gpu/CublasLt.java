package io.millrace.gpu;

import static org.bytedeco.cuda.global.cublas.CUBLASLT_MATMUL_DESC_FAST_ACCUM;
import static org.bytedeco.cuda.global.cublas.CUBLASLT_MATMUL_DESC_TRANSA;
import static org.bytedeco.cuda.global.cublas.CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES;
import static org.bytedeco.cuda.global.cublas.CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK;
import static org.bytedeco.cuda.global.cublas.CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE;
import static org.bytedeco.cuda.global.cublas.CUBLAS_COMPUTE_32F;
import static org.bytedeco.cuda.global.cublas.CUBLAS_OP_T;
import static org.bytedeco.cuda.global.cublas.CUBLAS_STATUS_SUCCESS;
import static org.bytedeco.cuda.global.cublas.cublasLtCreate;
import static org.bytedeco.cuda.global.cublas.cublasLtDestroy;
import static org.bytedeco.cuda.global.cublas.cublasLtGetStatusString;
import static org.bytedeco.cuda.global.cublas.cublasLtMatmul;
import static org.bytedeco.cuda.global.cublas.cublasLtMatmulAlgoGetHeuristic;
import static org.bytedeco.cuda.global.cublas.cublasLtMatmulDescCreate;
import static org.bytedeco.cuda.global.cublas.cublasLtMatmulDescDestroy;
import static org.bytedeco.cuda.global.cublas.cublasLtMatmulDescSetAttribute;
import static org.bytedeco.cuda.global.cublas.cublasLtMatmulPreferenceCreate;
import static org.bytedeco.cuda.global.cublas.cublasLtMatmulPreferenceDestroy;
import static org.bytedeco.cuda.global.cublas.cublasLtMatmulPreferenceSetAttribute;
import static org.bytedeco.cuda.global.cublas.cublasLtMatrixLayoutCreate;
import static org.bytedeco.cuda.global.cublas.cublasLtMatrixLayoutDestroy;
import static org.bytedeco.cuda.global.cudart.CUDA_R_16BF;
import static org.bytedeco.cuda.global.cudart.CUDA_R_16F;
import static org.bytedeco.cuda.global.cudart.CUDA_R_32F;
import static org.bytedeco.cuda.global.cudart.CUDA_R_8F_E4M3;

import io.millrace.engine.backend.DeviceException;
import io.millrace.model.Precision;
import java.util.List;
import java.util.function.ToIntFunction;
import java.util.stream.IntStream;
import org.bytedeco.cuda.cublas.cublasLtContext;
import org.bytedeco.cuda.cublas.cublasLtMatmulAlgo_t;
import org.bytedeco.cuda.cublas.cublasLtMatmulDescOpaque_t;
import org.bytedeco.cuda.cublas.cublasLtMatmulHeuristicResult_t;
import org.bytedeco.cuda.cublas.cublasLtMatmulPreferenceOpaque_t;
import org.bytedeco.cuda.cublas.cublasLtMatrixLayoutOpaque_t;
import org.bytedeco.javacpp.BytePointer;
import org.bytedeco.javacpp.FloatPointer;
import org.bytedeco.javacpp.IntPointer;
import org.bytedeco.javacpp.LongPointer;
import org.bytedeco.javacpp.Pointer;
import org.bytedeco.javacpp.PointerPointer;

/** NVIDIA's matrix products: {@code out = in × weightᵀ}, with no scales. Thread-safe. */
final class CublasLt {
  static final long WORKSPACE_BYTES = 32 << 20;

  private final Resources resources;
  private final cublasLtContext handle = new cublasLtContext();
  private final cublasLtMatmulDescOpaque_t wideOperation;
  private final cublasLtMatmulDescOpaque_t fp8Operation;
  private final cublasLtMatmulPreferenceOpaque_t preference;
  private final FloatPointer one = new FloatPointer(new float[] {1});
  private final FloatPointer zero = new FloatPointer(new float[] {0});

  /** See {@link Matrix} for the precision of the result. */
  record Problem(int rows, int outputs, int inputs, Precision precision) {}

  /** One way to compute one problem. */
  interface Algorithm {
    void launch(Stream stream, long out, long in, long weight, long workspace);
  }

  CublasLt(Resources resources) {
    this.resources = resources;
    check(cublasLtCreate(handle));
    resources.onClose(() -> cublasLtDestroy(handle));
    wideOperation = operation();
    fp8Operation = operation();
    preference =
        new cublasLtMatmulPreferenceOpaque_t(create(out -> cublasLtMatmulPreferenceCreate(out)));
    resources.onClose(() -> cublasLtMatmulPreferenceDestroy(preference));
    try (BytePointer yes = new BytePointer(1).put((byte) 1);
        IntPointer inFloat32 = new IntPointer(1).put(CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);
        LongPointer bytes = new LongPointer(1).put(WORKSPACE_BYTES)) {
      // Sums stay in the tensor cores, which round them far less than FP8 has rounded their terms.
      check(cublasLtMatmulDescSetAttribute(fp8Operation, CUBLASLT_MATMUL_DESC_FAST_ACCUM, yes, 1));
      prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, inFloat32);
      prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, bytes);
    }
  }

  /** At least one algorithm, in the order of the library's own estimate. */
  List<Algorithm> algorithms(Problem problem, int most) {
    // The library counts by columns, so to it this is outᵀ = weight × inᵀ.
    boolean f16 = problem.precision() == Precision.F16;
    boolean fp8 = problem.precision() == Precision.F8_E4M3;
    var operation = fp8 ? fp8Operation : wideOperation;
    int operand = fp8 ? CUDA_R_8F_E4M3 : f16 ? CUDA_R_16F : CUDA_R_16BF;
    var a = layout(operand, problem.inputs(), problem.outputs());
    var b = layout(operand, problem.inputs(), problem.rows());
    var c = layout(f16 ? CUDA_R_32F : CUDA_R_16BF, problem.outputs(), problem.rows());
    var found = new cublasLtMatmulHeuristicResult_t(most);
    resources.onClose(found::close);
    int[] count = new int[1];
    check(
        cublasLtMatmulAlgoGetHeuristic(
            handle, operation, a, b, c, c, preference, most, found, count));
    if (count[0] == 0) {
      throw new DeviceException("cuBLAS has no algorithm for " + problem);
    }
    return IntStream.range(0, count[0])
        .mapToObj(i -> algorithm(found.getPointer(i).algo(), operation, a, b, c))
        .toList();
  }

  private Algorithm algorithm(
      cublasLtMatmulAlgo_t choice,
      cublasLtMatmulDescOpaque_t operation,
      cublasLtMatrixLayoutOpaque_t a,
      cublasLtMatrixLayoutOpaque_t b,
      cublasLtMatrixLayoutOpaque_t c) {
    return (stream, out, in, weight, workspace) ->
        check(
            cublasLtMatmul(
                handle,
                operation,
                one,
                new Address(weight),
                a,
                new Address(in),
                b,
                zero,
                new Address(out),
                c,
                new Address(out),
                c,
                choice,
                new Address(workspace),
                WORKSPACE_BYTES,
                stream.handle()));
  }

  private cublasLtMatmulDescOpaque_t operation() {
    var operation =
        new cublasLtMatmulDescOpaque_t(
            create(out -> cublasLtMatmulDescCreate(out, CUBLAS_COMPUTE_32F, CUDA_R_32F)));
    resources.onClose(() -> cublasLtMatmulDescDestroy(operation));
    try (IntPointer transposed = new IntPointer(1).put(CUBLAS_OP_T)) {
      check(cublasLtMatmulDescSetAttribute(operation, CUBLASLT_MATMUL_DESC_TRANSA, transposed, 4));
    }
    return operation;
  }

  private cublasLtMatrixLayoutOpaque_t layout(int type, int length, int count) {
    var layout =
        new cublasLtMatrixLayoutOpaque_t(
            create(out -> cublasLtMatrixLayoutCreate(out, type, length, count, length)));
    resources.onClose(() -> cublasLtMatrixLayoutDestroy(layout));
    return layout;
  }

  private void prefer(int attribute, Pointer value) {
    check(cublasLtMatmulPreferenceSetAttribute(preference, attribute, value, value.sizeof()));
  }

  private static Pointer create(ToIntFunction<PointerPointer<Pointer>> constructor) {
    try (PointerPointer<Pointer> out = new PointerPointer<>(1)) {
      check(constructor.applyAsInt(out));
      return out.get();
    }
  }

  private static void check(int status) {
    if (status != CUBLAS_STATUS_SUCCESS) {
      throw new DeviceException("cuBLAS failed: " + cublasLtGetStatusString(status).getString());
    }
  }
}
