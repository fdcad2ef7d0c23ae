package io.millrace.gpu;

import static io.millrace.gpu.Device.check;
import static org.bytedeco.cuda.global.cudart.CU_EVENT_BLOCKING_SYNC;
import static org.bytedeco.cuda.global.cudart.cuEventCreate;
import static org.bytedeco.cuda.global.cudart.cuEventDestroy;
import static org.bytedeco.cuda.global.cudart.cuEventElapsedTime;
import static org.bytedeco.cuda.global.cudart.cuEventRecord;
import static org.bytedeco.cuda.global.cudart.cuEventSynchronize;

import org.bytedeco.cuda.cudart.CUevent_st;

/** A mark in a stream. A thread that waits for it sleeps, and leaves its core to others. */
final class Event {
  private final CUevent_st handle = new CUevent_st();

  Event(Resources resources) {
    check(cuEventCreate(handle, CU_EVENT_BLOCKING_SYNC), "create an event");
    resources.onClose(() -> cuEventDestroy(handle));
  }

  void mark(Stream stream) {
    check(cuEventRecord(handle, stream.handle()), "mark a stream");
  }

  void await() {
    check(cuEventSynchronize(handle), "finish a step");
  }

  float millisSince(Event start) {
    await();
    float[] millis = new float[1];
    check(cuEventElapsedTime(millis, start.handle, handle), "read a timer");
    return millis[0];
  }
}
