package org.dl4jdist.parallel.tensor;

import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.deeplearning4j.nn.conf.layers.Layer;
import org.deeplearning4j.nn.conf.layers.misc.FrozenLayer;
import org.deeplearning4j.nn.conf.layers.wrapper.BaseWrapperLayer;
import org.dl4jdist.collectives.ReduceOp;
import org.dl4jdist.group.DeviceMesh;
import org.dl4jdist.group.ProcessGroup;
import org.dl4jdist.layers.VocabParallelEmbedding;
import org.dl4jdist.layers.VocabParallelOutput;
import org.dl4jdist.layers.kernel.Matrices;
import org.dl4jdist.layers.kernel.Range;
import org.dl4jdist.parallel.network.Arena;
import org.dl4jdist.parallel.network.Unit;
import org.dl4jdist.parallel.network.UnitGraph;
import org.dl4jdist.parallel.network.UnitGraph.Node;
import org.dl4jdist.parallel.shard.Parameter;
import org.dl4jdist.parallel.step.Layout;
import org.dl4jdist.parallel.step.Setup;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/**
 * An embedding's table that output layers use too.
 *
 * <p>During a step the units' gradients of the table collect here, and at its end the table gets
 * their total. Where the outputs cannot read the embedding's own array (it may be on another stage,
 * or given back by ZeRO-3), each has a copy; the copies start equal and all get that total.
 */
public final class Tie {
  private final Parameter table;
  private final boolean trained;
  private final boolean copied;
  private final String lenderName;
  private @Nullable Unit lender;
  private @Nullable INDArray sum;
  private @Nullable ProcessGroup otherStages;
  private @Nullable ProcessGroup otherShares;
  private int localCopies;
  private int copiesServed;

  private Tie(Node lender, boolean copied) {
    this.copied = copied;
    lenderName = lender.name();
    table = lender.unit().slots().get(0).parameter();
    trained = lender.layer() instanceof VocabParallelEmbedding;
  }

  /** Returns the name of each tied output's embedding, having checked that it fits. */
  static Map<String, String> lenders(UnitGraph graph) {
    Map<String, String> lenders = new LinkedHashMap<>();
    for (Node node : graph.nodes()) {
      if (unwrapped(node) instanceof VocabParallelOutput output && output.getTiedTo() != null) {
        if (!(node.layer() instanceof VocabParallelOutput)) {
          throw new IllegalArgumentException(
              "Layer '" + node.name() + "' is tied, so it cannot be frozen. Freeze its embedding.");
        }
        Optional<Node> lender =
            graph.nodes().stream()
                .filter(other -> other.name().equals(output.getTiedTo()))
                .findFirst();
        output.checkTie(lender.map(Tie::unwrapped).orElse(null));
        lenders.put(node.name(), lender.orElseThrow().name());
      }
    }
    return lenders;
  }

  private static @Nullable Layer unwrapped(Node node) {
    if (node.layer() instanceof FrozenLayer frozen) {
      return frozen.getLayer();
    }
    return node.layer() instanceof BaseWrapperLayer wrapper
        ? wrapper.getUnderlying()
        : node.layer();
  }

  /** Returns the ties of a graph, under the names of all their units. */
  static Map<String, Tie> byUnit(UnitGraph graph, boolean copied) {
    Map<String, Tie> ties = new HashMap<>();
    lenders(graph)
        .forEach(
            (borrower, lender) ->
                ties.put(
                    borrower,
                    ties.computeIfAbsent(lender, name -> new Tie(graph.node(name), copied))));
    return ties;
  }

  /** Tells the model's ties where their units are. This is a collective of the mesh. */
  public static void connect(Layout layout, DeviceMesh mesh) {
    UnitGraph graph = layout.graph();
    List<Unit> held = layout.heldUnits();
    List<Tie> local = tiesOf(held.stream().filter(Unit::defersGradient)).toList();
    for (Tie tie : tiesOf(graph.units().stream()).distinct().toList()) {
      tie.lender = graph.node(tie.lenderName).unit();
      tie.localCopies = Collections.frequency(local, tie);
      if (mesh.size(Setup.PIPELINE) > 1) {
        ProcessGroup all = mesh.group(Setup.PIPELINE);
        tie.otherStages = all.split(tie.localCopies > 0 ? 1 : 0, all.rank());
      }
      if (tie.copied && mesh.size(Setup.DATA) > 2) {
        tie.otherShares = mesh.newGroup(Setup.DATA);
      }
    }
  }

  private static Stream<Tie> tiesOf(Stream<Unit> units) {
    return units.flatMap(
        unit -> Stream.ofNullable(unit instanceof KernelUnit own ? own.tie() : null));
  }

  boolean isCopied() {
    return copied;
  }

  /** Returns some rows of the embedding's own array, which has those alone or, if frozen, all. */
  INDArray lentRows(Range rows) {
    INDArray flat = Objects.requireNonNull(lender).parameters();
    long width = table.shape()[1];
    INDArray held = flat.reshape('f', flat.length() / width, width);
    return held.rows() == rows.length()
        ? held
        : Matrices.block(held, rows.from(), rows.length(), 0, width);
  }

  Parameter table() {
    return table;
  }

  /** Returns false if the embedding is frozen; the copies' gradients then stay zero. */
  boolean isTrained() {
    return trained;
  }

  /** Returns where this rank's units add their gradients, in the shape of one copy. */
  INDArray partialSum(long[] shape) {
    if (sum == null) {
      sum = Arena.outside(() -> Nd4j.create(table.type(), shape, 'f'));
    }
    return sum;
  }

  /** Adds the sum over all copies to one's gradient. After this rank's last, a new sum begins. */
  void addTotalTo(INDArray gradient) {
    INDArray total = partialSum(gradient.shape());
    if (copiesServed == 0 && otherShares != null) {
      // Buckets would sum each copy's three or more shares in an order of its own, and the copies
      // would drift apart. They cannot round if one rank brings the whole sum and the others zeros.
      otherShares.reduce(total.transpose(), ReduceOp.SUM, 0);
      if (otherShares.rank() > 0) {
        total.assign(0);
      }
    }
    if (copiesServed == 0 && otherStages != null) {
      otherStages.allReduce(total.transpose());
    }
    gradient.addi(total);
    copiesServed = (copiesServed + 1) % localCopies;
    if (copiesServed == 0) {
      total.assign(0);
    }
  }
}
