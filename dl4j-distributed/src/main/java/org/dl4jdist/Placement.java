package org.dl4jdist;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.dl4jdist.collectives.settings.Log;
import org.dl4jdist.parallel.network.UnitGraph;
import org.dl4jdist.parallel.network.UnitGraph.Node;
import org.dl4jdist.parallel.tensor.Split;

/**
 * What a strategy says about single layers and stages. Layers are named as the user wrote them.
 *
 * @param chunks the stages on each pipeline rank, or 0 if the user did not say
 */
record Placement(
    PipelineSchedule schedule, int chunks, List<String> cuts, Map<Split, List<String>> splits) {

  /** Returns the number of stages on each of a pipeline's ranks. */
  int chunksOn(int ranks) {
    if (chunks > 0) {
      return chunks;
    } else if (schedule != PipelineSchedule.INTERLEAVED) {
      return 1;
    }
    return Math.max(2, (cuts.size() + 1) / ranks);
  }

  /** Returns the graph's own names of the layers that start a stage. */
  List<String> cutsIn(UnitGraph graph) {
    return cuts.stream().map(name -> resolve(name, graph)).toList();
  }

  /** Returns the user's splits, under the graph's own names. */
  Map<String, Split> splitsIn(UnitGraph graph) {
    Map<String, Split> byLayer = new HashMap<>();
    for (Split split : Split.values()) {
      for (String name : splits.getOrDefault(split, List.of())) {
        if (byLayer.put(resolve(name, graph), split) != null) {
          throw new IllegalArgumentException(
              "The strategy names '%s' twice in column, row and replicate. Keep one."
                  .formatted(Log.printable(name)));
        }
      }
    }
    return byLayer;
  }

  /** Spaces and letter case matter only if they are all that tells two layers apart. */
  private static String resolve(String name, UnitGraph graph) {
    List<String> all = graph.nodes().stream().map(Node::name).toList();
    String wanted = StrategyText.normalize(name);
    List<String> alike =
        all.stream().filter(layer -> StrategyText.normalize(layer).equals(wanted)).toList();
    if (alike.contains(name) || alike.size() == 1) {
      return alike.contains(name) ? name : alike.get(0);
    }
    throw new IllegalArgumentException(
        "The strategy names '%s', but the network has no such layer. Use one of %s."
            .formatted(Log.printable(name), alike.isEmpty() ? all : alike));
  }
}
