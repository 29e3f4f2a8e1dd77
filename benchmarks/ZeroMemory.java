import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.nn.weights.WeightInit;
import org.dl4jdist.DistributedModel;
import org.dl4jdist.Strategy;
import org.dl4jdist.collectives.ReduceOp;
import org.dl4jdist.group.ProcessGroup;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.Adam;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;

/**
 * One rank of benchmarks/zero-memory: {@code (plain | STRATEGY) LAYERS WIDTH STEPS JSON_FILE}. It
 * prints the largest peak resident memory of any rank, and the most bytes that one sent in a step.
 */
public final class ZeroMemory {
  private static final int SAMPLES_A_RANK = 32;

  private ZeroMemory() {}

  public static void main(String[] args) throws IOException {
    int width = Integer.parseInt(args[2]);
    int steps = Integer.parseInt(args[3]);
    MultiLayerNetwork network = network(Integer.parseInt(args[1]), width);
    try (ProcessGroup world = ProcessGroup.init()) {
      INDArray features = Nd4j.rand(SAMPLES_A_RANK * world.size(), width);
      long sent = 0;
      if (args[0].equals("plain")) {
        Files.writeString(Path.of(args[4]), network.getLayerWiseConfigurations().toJson());
        network.init();
        for (int step = 0; step < steps; step++) {
          network.fit(features, features);
        }
      } else {
        try (var model = DistributedModel.wrap(network, world, Strategy.parse(args[0]))) {
          long before = world.bytesSent();
          for (int step = 0; step < steps; step++) {
            model.fit(features, features);
          }
          sent = (world.bytesSent() - before) / steps;
        }
      }
      String status = Files.readString(Path.of("/proc/self/status"));
      long peak = 1024 * Long.parseLong(status.replaceAll("(?s).*VmHWM:\\s*(\\d+).*", "$1"));
      INDArray largest = Nd4j.createFromArray(peak, sent);
      world.allReduce(largest, ReduceOp.MAX);
      if (world.rank() == 0) {
        System.out.println("measured " + largest.getLong(0) + " " + largest.getLong(1));
      }
    }
  }

  private static MultiLayerNetwork network(int depth, int width) {
    var layers =
        new NeuralNetConfiguration.Builder().seed(1).weightInit(WeightInit.XAVIER_UNIFORM).activation(Activation.TANH).updater(new Adam(1e-4)).list();
    for (int i = 1; i < depth; i++) {
      layers.layer(new DenseLayer.Builder().nOut(width).build());
    }
    layers.layer(new OutputLayer.Builder(LossFunction.MSE).activation(Activation.IDENTITY).nOut(width).build());
    return new MultiLayerNetwork(layers.setInputType(InputType.feedForward(width)).build());
  }
}
