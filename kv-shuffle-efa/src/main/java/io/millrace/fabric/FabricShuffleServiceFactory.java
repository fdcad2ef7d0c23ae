package io.millrace.fabric;

import io.millrace.engine.transport.TransportException;
import io.millrace.fabric.ofi.Queue;
import java.util.function.UnaryOperator;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.NettyShuffleEnvironmentOptions;
import org.apache.flink.configuration.SecurityOptions;
import org.apache.flink.runtime.io.network.NettyShuffleServiceFactory;
import org.apache.flink.runtime.io.network.partition.ResultPartition;
import org.apache.flink.runtime.io.network.partition.ResultPartitionManager;
import org.apache.flink.runtime.io.network.partition.consumer.SingleInputGate;
import org.apache.flink.runtime.shuffle.NettyShuffleDescriptor;
import org.apache.flink.runtime.shuffle.NettyShuffleMaster;
import org.apache.flink.runtime.shuffle.ShuffleEnvironment;
import org.apache.flink.runtime.shuffle.ShuffleEnvironmentContext;
import org.apache.flink.runtime.shuffle.ShuffleMaster;
import org.apache.flink.runtime.shuffle.ShuffleMasterContext;
import org.apache.flink.runtime.shuffle.ShuffleServiceFactory;
import org.apache.flink.runtime.taskmanager.NettyShuffleEnvironmentConfiguration;

/**
 * The value of {@code shuffle-service-factory.class}. It keeps Flink's partitions, gates and buffer
 * pools, whose classes are named after Netty, and replaces all that touches the network.
 */
public class FabricShuffleServiceFactory
    implements ShuffleServiceFactory<NettyShuffleDescriptor, ResultPartition, SingleInputGate> {
  private final UnaryOperator<Queue> layer;

  public FabricShuffleServiceFactory() {
    this(UnaryOperator.identity());
  }

  FabricShuffleServiceFactory(UnaryOperator<Queue> layer) {
    this.layer = layer;
  }

  @Override
  public ShuffleMaster<NettyShuffleDescriptor> createShuffleMaster(ShuffleMasterContext context) {
    return new NettyShuffleMaster(context);
  }

  @Override
  public ShuffleEnvironment<ResultPartition, SingleInputGate> createShuffleEnvironment(
      ShuffleEnvironmentContext context) {
    Configuration configuration = context.getConfiguration();
    if (SecurityOptions.isInternalSSLEnabled(configuration)
        && configuration.get(NettyShuffleEnvironmentOptions.DATA_SSL_ENABLED)) {
      throw new TransportException(
          "internal SSL is on, but the fabric has none: set taskmanager.data.ssl.enabled to false");
    }
    // "Local only" merely leaves out Netty's own settings.
    var network =
        NettyShuffleEnvironmentConfiguration.fromConfiguration(
            configuration, context.getNetworkMemorySize(), true, context.getHostAddress());
    var partitions =
        new ResultPartitionManager(
            network.getPartitionRequestListenerTimeout(), context.getScheduledExecutor());
    return NettyShuffleServiceFactory.createNettyShuffleEnvironment(
        network,
        context.getTaskExecutorResourceId(),
        context.getEventPublisher(),
        partitions,
        new Connections(context, partitions, layer),
        context.getParentMetricGroup(),
        context.getIoExecutor(),
        context.getNumberOfSlots(),
        context.getTmpDirPaths());
  }
}
