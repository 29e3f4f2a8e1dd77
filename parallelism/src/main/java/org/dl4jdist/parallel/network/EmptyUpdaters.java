package org.dl4jdist.parallel.network;

import org.deeplearning4j.nn.api.Layer;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.api.Updater;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.graph.vertex.GraphVertex;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.nn.updater.MultiLayerUpdater;
import org.deeplearning4j.nn.updater.graph.ComputationGraphUpdater;

/** DL4J's updaters over networks of no layers, which allocate nothing. */
@SuppressWarnings({"serial", "overrides"}) // Never saved; and DL4J's own overrides are flawed.
final class EmptyUpdaters {
  private EmptyUpdaters() {}

  /** Returns an updater of the class that the model's own would have. */
  static Updater of(Model model) {
    if (model instanceof MultiLayerNetwork network) {
      return new MultiLayerUpdater(
          new MultiLayerNetwork(network.getLayerWiseConfigurations()) {
            @Override
            public synchronized Layer[] getLayers() {
              return new Layer[0];
            }

            @Override
            public void initGradientsView() {}
          });
    }
    return new ComputationGraphUpdater(
        new ComputationGraph(((ComputationGraph) model).getConfiguration()) {
          @Override
          public GraphVertex[] getVertices() {
            return new GraphVertex[0];
          }

          @Override
          public int[] topologicalSortOrder() {
            return new int[0];
          }

          @Override
          public void initGradientsView() {}
        });
  }
}
