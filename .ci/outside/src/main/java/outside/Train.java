package outside;

import java.io.File;
import org.datavec.api.records.reader.impl.csv.CSVRecordReader;
import org.datavec.api.split.FileSplit;
import org.deeplearning4j.datasets.datavec.RecordReaderDataSetIterator;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.dl4jdist.DistributedModel;
import org.dl4jdist.group.ProcessGroup;
import org.nd4j.linalg.learning.config.Adam;
import org.slf4j.LoggerFactory;

/** Learns which of a CSV file's first two columns is the larger. */
public final class Train {
  private Train() {}

  public static void main(String[] args) throws Exception {
    var reader = new CSVRecordReader();
    reader.initialize(new FileSplit(new File("points.csv")));
    var points = new RecordReaderDataSetIterator(reader, 20, 2, 2);
    var net =
        new MultiLayerNetwork(
            new NeuralNetConfiguration.Builder()
                .seed(1)
                .updater(new Adam(0.1))
                .list(new OutputLayer.Builder().nIn(2).nOut(2).build())
                .build());

    try (ProcessGroup world = ProcessGroup.init()) {
      var model = DistributedModel.wrap(net, world);
      model.fit(points, 10);
      double accuracy = model.evaluate(points).accuracy();
      if (accuracy < 0.9) {
        throw new AssertionError("The accuracy is only " + accuracy);
      }
      LoggerFactory.getLogger(Train.class).info("learned on {} ranks", world.size());
    }
  }
}
