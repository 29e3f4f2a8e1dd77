package org.dl4jdist.parallel.network;

import java.util.List;
import org.deeplearning4j.nn.api.Trainable;
import org.deeplearning4j.nn.conf.ComputationGraphConfiguration;
import org.deeplearning4j.nn.conf.constraint.BaseConstraint;
import org.deeplearning4j.nn.conf.graph.GraphVertex;
import org.deeplearning4j.nn.conf.graph.PreprocessorVertex;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.dl4jdist.parallel.network.UnitGraph.Node;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;

/** A vertex of a ComputationGraph that is not a layer. */
record VertexBlueprint(
    String name,
    int index,
    List<String> inputs,
    GraphVertex vertex,
    ComputationGraphConfiguration graph)
    implements Blueprint {

  @Override
  public String prefix() {
    return name;
  }

  @Override
  public long length() {
    return vertex.numParams(true);
  }

  @Override
  public Trainable instantiate(@Nullable INDArray parameters, boolean initialize) {
    return instantiate(new ComputationGraph(graph), parameters, initialize);
  }

  org.deeplearning4j.nn.graph.vertex.GraphVertex instantiate(
      ComputationGraph host, @Nullable INDArray parameters, boolean initialize) {
    // Only a preprocessor keeps the state of a pass in a vertex's configuration.
    GraphVertex own = vertex instanceof PreprocessorVertex ? vertex.clone() : vertex;
    return own.instantiate(host, name, index, parameters, initialize, graph.getDataType());
  }

  @Override
  public Node node(List<Slot> slots) {
    return new Node(new VertexUnit(this, slots), inputs, null, null);
  }

  @Override
  public String description() {
    boolean hasState =
        vertex instanceof PreprocessorVertex || !LayerConfigs.isStock(vertex.getClass());
    return (hasState ? vertex.getClass().getName() : vertex.toString()) + " reading " + inputs;
  }

  @Override
  public boolean scoresRegularization() {
    return false;
  }

  @Override
  public List<BaseConstraint> constraints(String key) {
    return List.of();
  }

  @Override
  public boolean hasZeroGradient() {
    return false;
  }
}
