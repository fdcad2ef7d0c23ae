package io.millrace.gpu;

import static io.millrace.gpu.Device.check;
import static org.bytedeco.cuda.global.cudart.CU_TENSOR_MAP_DATA_TYPE_UINT8;
import static org.bytedeco.cuda.global.cudart.CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE;
import static org.bytedeco.cuda.global.cudart.CU_TENSOR_MAP_INTERLEAVE_NONE;
import static org.bytedeco.cuda.global.cudart.CU_TENSOR_MAP_L2_PROMOTION_L2_256B;
import static org.bytedeco.cuda.global.cudart.CU_TENSOR_MAP_SWIZZLE_128B;
import static org.bytedeco.cuda.global.cudart.cuTensorMapEncodeTiled;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.bytedeco.cuda.cudart.CUtensorMap;

/** Tells Hopper's copy engine how to fetch a matrix in boxes of 128 bytes by 128 lines. */
record TensorMap(MemorySegment description) {
  static final int LINE_BYTES = 128;
  static final int LINES = 128;
  private static final int BYTES = 128;

  static TensorMap of(Matrix matrix) {
    MemorySegment description = Arena.ofAuto().allocate(BYTES, BYTES);
    check(
        cuTensorMapEncodeTiled(
            new CUtensorMap(new Address(description.address())),
            CU_TENSOR_MAP_DATA_TYPE_UINT8,
            2,
            new Address(matrix.address()),
            new long[] {matrix.rowBytes(), matrix.outputs()},
            new long[] {matrix.rowBytes()},
            new int[] {LINE_BYTES, LINES},
            new int[] {1, 1},
            CU_TENSOR_MAP_INTERLEAVE_NONE,
            CU_TENSOR_MAP_SWIZZLE_128B,
            CU_TENSOR_MAP_L2_PROMOTION_L2_256B,
            CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
        "describe a matrix");
    return new TensorMap(description);
  }
}
