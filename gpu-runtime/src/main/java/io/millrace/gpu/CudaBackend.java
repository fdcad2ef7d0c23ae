package io.millrace.gpu;

import io.millrace.engine.backend.Backend;
import io.millrace.engine.backend.DeviceException;
import io.millrace.engine.backend.Limits;
import io.millrace.engine.backend.LoadedModel;
import io.millrace.model.Graph;
import io.millrace.model.Model;
import java.util.List;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** NVIDIA GPUs from Ampere on in bf16, and from Ada on in FP8 too. */
public final class CudaBackend implements Backend {
  private static final Logger LOG = LoggerFactory.getLogger(CudaBackend.class);

  @Override
  public String name() {
    return "cuda";
  }

  @Override
  public Optional<String> obstacle() {
    return Requirements.UNMET;
  }

  @Override
  public int devices() {
    return obstacle().isPresent() ? 0 : Device.count();
  }

  @Override
  public LoadedModel load(Model model, int device) {
    return load(model, List.of(device));
  }

  @Override
  public LoadedModel load(Model model, List<Integer> devices) {
    if (obstacle().isPresent()) {
      throw new DeviceException(obstacle().get());
    }
    for (int device : devices) {
      if (device < 0 || device >= devices()) {
        throw new DeviceException(
            "There is no GPU %d: this process sees %d, numbered from 0. Check CUDA_VISIBLE_DEVICES."
                .formatted(device, devices()));
      }
    }
    if (devices.stream().distinct().count() > 1) {
      LOG.warn(
          "Ranks on several GPUs are unverified. Check the output against a run on one GPU or on the CPU.");
    }
    return CudaModel.load(model, devices);
  }

  /**
   * Tells, with no GPU, whether a model would be refused.
   *
   * @throws ModelException if there are no kernels for a graph, or for one rank's shard of it
   */
  public static void check(Graph graph) {
    Fusion.fuse(graph);
  }

  /**
   * Tells, with no GPU, what a runner sets aside for one rank's {@code shard}. It leaves out any
   * tower, and the buffers for other workers' calls to its experts.
   */
  public static long workspaceBytes(
      Graph shard, boolean severalGpus, int multiprocessors, Limits limits) {
    Shape shape = Fusion.fuse(shard).shape();
    return CudaModel.decoderBytes(
        shape, new StepWriter(shape, multiprocessors), severalGpus, limits);
  }
}
