package io.millrace.gpu;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.bytedeco.cuda.global.cudart.CUDA_ERROR_OUT_OF_MEMORY;
import static org.bytedeco.cuda.global.cudart.CUDA_SUCCESS;
import static org.bytedeco.cuda.global.cudart.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR;
import static org.bytedeco.cuda.global.cudart.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR;
import static org.bytedeco.cuda.global.cudart.CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT;
import static org.bytedeco.cuda.global.cudart.cuCtxSetCurrent;
import static org.bytedeco.cuda.global.cudart.cuDeviceGetAttribute;
import static org.bytedeco.cuda.global.cudart.cuDeviceGetName;
import static org.bytedeco.cuda.global.cudart.cuDevicePrimaryCtxRetain;
import static org.bytedeco.cuda.global.cudart.cuGetErrorString;
import static org.bytedeco.cuda.global.cudart.cuMemGetInfo;

import io.millrace.engine.backend.DeviceException;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.bytedeco.cuda.cudart.CUctx_st;
import org.bytedeco.javacpp.BytePointer;
import org.bytedeco.javacpp.Pointer;
import org.bytedeco.javacpp.SizeTPointer;

/** One GPU and its primary context, which lasts as long as the process. */
final class Device {
  private static final Map<Integer, Device> OPENED = new ConcurrentHashMap<>();

  private final int index;
  private final int capability;
  private final int multiprocessors;
  private final CUctx_st context = new CUctx_st();

  private Device(int index) {
    this.index = index;
    capability = capability(index);
    multiprocessors = attribute(index, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    Requirements.requireCapability(capability);
    check(cuDevicePrimaryCtxRetain(context, index), "open the GPU");
  }

  static Device numbered(int index) {
    Device device = OPENED.computeIfAbsent(index, Device::new);
    device.bind();
    return device;
  }

  /** Directs this thread's CUDA calls to this GPU. */
  void bind() {
    check(cuCtxSetCurrent(context), "select the GPU");
  }

  int index() {
    return index;
  }

  int multiprocessors() {
    return multiprocessors;
  }

  /** The compute capability without its dot: 90 for Hopper. */
  int capability() {
    return capability;
  }

  static int capability(int index) {
    return 10 * attribute(index, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
        + attribute(index, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  }

  String name() {
    byte[] name = new byte[256];
    check(cuDeviceGetName(name, name.length, index), "name the GPU");
    return new String(name, UTF_8).trim();
  }

  long freeBytes() {
    try (SizeTPointer free = new SizeTPointer(1);
        SizeTPointer total = new SizeTPointer(1)) {
      check(cuMemGetInfo(free, total), "measure free memory");
      return free.get();
    }
  }

  private static int attribute(int index, int attribute) {
    int[] value = new int[1];
    check(cuDeviceGetAttribute(value, attribute, index), "describe the GPU");
    return value[0];
  }

  static void check(int result, String attempt) {
    if (result == CUDA_SUCCESS) {
      return;
    }
    BytePointer text = new BytePointer((Pointer) null);
    String cause = cuGetErrorString(result, text) == CUDA_SUCCESS ? text.getString() : "unknown";
    String remedy =
        result == CUDA_ERROR_OUT_OF_MEMORY ? " Free some memory, or use a smaller KV pool." : "";
    throw new DeviceException(
        "CUDA could not %s: %s (error %d).%s".formatted(attempt, cause, result, remedy));
  }
}
