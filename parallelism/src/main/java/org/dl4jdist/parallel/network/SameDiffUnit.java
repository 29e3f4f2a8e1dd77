package org.dl4jdist.parallel.network;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.dl4jdist.parallel.network.BatchReductions.Divisor;
import org.dl4jdist.parallel.network.BatchReductions.Reduction;
import org.dl4jdist.parallel.shard.Peers;
import org.dl4jdist.parallel.shard.ShardData;
import org.jspecify.annotations.Nullable;
import org.nd4j.autodiff.listeners.At;
import org.nd4j.autodiff.listeners.BaseListener;
import org.nd4j.autodiff.listeners.Operation;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.autodiff.samediff.internal.SameDiffOp;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.api.ops.OpContext;
import org.nd4j.linalg.dataset.api.MultiDataSet;
import org.nd4j.linalg.factory.Nd4j;

/**
 * A whole SameDiff graph.
 *
 * <p>SameDiff does not divide gradients by the batch: the loss does, or does not. A share's result
 * is weighted by its fraction of the examples, which is right for means and for penalties on the
 * parameters; each other reduction is corrected where it runs, forward and backward.
 */
final class SameDiffUnit extends Unit {
  private final SameDiffNetwork network;
  private final @Nullable BatchReductions analysis;
  private final Peers dataRanks;
  private final Map<String, Double> wholeDivisors = new HashMap<>();

  /**
   * Creates a unit.
   *
   * @param analysis null if batches are not divided
   */
  SameDiffUnit(
      SameDiffNetwork network,
      List<Slot> slots,
      @Nullable BatchReductions analysis,
      Peers dataRanks) {
    super(SameDiffNetwork.UNIT, slots);
    this.network = network;
    this.analysis = analysis;
    this.dataRanks = dataRanks;
  }

  /** Returns the unit for shares of a batch, or refuses the graph. */
  SameDiffUnit forShares(Exactness.Division division) {
    SameDiff graph = network.model();
    for (String input : network.graph().inputs()) {
      long[] shape = graph.getVariable(input).placeholderShape();
      if (shape != null && shape.length > 0 && shape[0] > 0) {
        throw new IllegalArgumentException(
            "The placeholder '"
                + input
                + "' takes "
                + shape[0]
                + " examples, but a share has fewer. Make its first size -1.");
      }
    }
    BatchReductions found =
        new BatchReductions(graph, graph.getLossVariables(), division.perExample());
    graph.getLossVariables().forEach(found::requireLoss);
    network.divide(division.perExample());
    boolean exchanges = found.reductions().stream().anyMatch(Reduction::isWeighted);
    return new SameDiffUnit(
        network, slots(), found, exchanges ? division.dataRanks().get()::allReduce : Peers.NONE);
  }

  private List<Reduction> reductions() {
    return analysis == null ? List.of() : analysis.reductions();
  }

  @Override
  public void prepare(Batch share) {
    for (Reduction reduction : reductions()) {
      if (reduction.isWeighted()) {
        INDArray sum =
            Nd4j.createFromArray(
                share.isEmpty() ? 0 : network.withoutValues(() -> divisor(reduction, share)));
        dataRanks.sum(sum);
        wholeDivisors.put(reduction.output(), sum.getDouble(0));
      }
    }
  }

  private double divisor(Reduction reduction, Batch batch) {
    Map<String, INDArray> placeholders = network.placeholders(batch);
    INDArray weights = placeholders.get(reduction.weights());
    if (weights == null) {
      weights = network.model().outputSingle(placeholders, reduction.weights());
    }
    INDArray counted = reduction.divisor() == Divisor.WEIGHTS ? weights : weights.neq(0);
    return counted.castTo(DataType.DOUBLE).sumNumber().doubleValue();
  }

  /** Returns what a reduction's result needs besides the share's weight. */
  private double correction(Reduction reduction, Pass pass) {
    if (reduction.isWeighted()) {
      double whole = wholeDivisors.getOrDefault(reduction.output(), 0.0);
      return whole == 0 ? 1 : divisor(reduction, pass.batch()) / whole / pass.weight();
    }
    return reduction.divisor() == Divisor.NONE ? 1 / pass.weight() : 1;
  }

  @Override
  public Tape forward(List<Activation> inputs, Pass pass) {
    if (pass.training()) {
      // SameDiff's backward graph runs its own forward pass.
      return new Differentiation(pass);
    }
    INDArray result =
        Arena.outside(
            () ->
                network.lend(
                    split(parameters()),
                    () ->
                        network
                            .model()
                            .outputSingle(network.placeholders(pass.batch()), network.selected())));
    return new Differentiation(pass) {
      @Override
      public Activation output() {
        return Activation.of(result);
      }
    };
  }

  /** One run of the backward graph, which it watches operation by operation. */
  private class Differentiation extends BaseListener implements Tape {
    private final Pass pass;
    private final Map<Reduction, Double> corrections = new HashMap<>();
    private final Map<String, Integer> slotsByGradient = new HashMap<>();
    private List<ShardData> targets = List.of();
    private Request request = new Request(false, false);
    private double loss;

    Differentiation(Pass pass) {
      this.pass = pass;
    }

    @Override
    public @Nullable Activation output() {
      return null;
    }

    @Override
    public List<INDArray> backward(@Nullable INDArray gradient, Request newRequest) {
      request = newRequest;
      loss = Arena.outside(() -> network.lend(split(parameters()), this::run));
      return List.of();
    }

    private double run() {
      SameDiff graph = network.model();
      reductions().forEach(reduction -> corrections.put(reduction, correction(reduction, pass)));
      targets = split(gradients());
      for (int i = 0; i < slots().size(); i++) {
        if (!slots().get(i).frozen()) {
          slotsByGradient.put(
              graph.getVariable(slots().get(i).parameter().name()).getGradient().name(), i);
        }
      }
      List<String> wanted = new ArrayList<>(graph.getLossVariables());
      wanted.addAll(slotsByGradient.keySet());
      Map<String, INDArray> results =
          network
              .backwardGraph()
              .output(
                  network.placeholders(pass.batch()), List.of(this), wanted.toArray(String[]::new));
      List.copyOf(slotsByGradient.keySet())
          .forEach(name -> collect(name, Objects.requireNonNull(results.get(name))));
      double sum = 0;
      for (String name : graph.getLossVariables()) {
        double value = Objects.requireNonNull(results.get(name)).sumNumber().doubleValue();
        sum +=
            analysis != null && analysis.isLossOfEachExample(name) ? value : value * pass.weight();
      }
      return sum;
    }

    @Override
    public boolean isActive(Operation operation) {
      return true;
    }

    @Override
    public void opExecution(
        SameDiff graph,
        At at,
        MultiDataSet batch,
        SameDiffOp op,
        OpContext context,
        INDArray[] outputs) {
      double factor = factorOf(op);
      for (int i = 0; i < outputs.length; i++) {
        if (factor != 1 && outputs[i].dataType().isFPType()) {
          outputs[i].muli(factor);
        }
        collect(op.getOutputsOfOp().get(i), outputs[i]);
      }
    }

    private double factorOf(SameDiffOp op) {
      String operation = op.getOp().opName();
      List<String> inputs = Objects.requireNonNullElse(op.getInputsToOp(), List.of());
      if (operation.equals("reduce_sum_bp")
          && !BatchReductions.includesExamples(((DynamicCustomOp) op.getOp()).iArgs())) {
        return 1;
      }
      for (Reduction reduction : reductions()) {
        boolean forward = reduction.combines() && op.getOutputsOfOp().contains(reduction.output());
        boolean backward =
            (operation.equals(reduction.operation() + "_grad")
                    || operation.equals(reduction.operation() + "_bp"))
                && inputs.containsAll(reduction.inputs());
        if (forward || backward) {
          return corrections.getOrDefault(reduction, 1.0);
        }
      }
      return 1;
    }

    private void collect(String variable, INDArray values) {
      Integer slot = slotsByGradient.remove(variable);
      if (slot == null) {
        return;
      }
      INDArray target = targets.get(slot).shaped();
      INDArray shaped = values.reshape('c', target.shape());
      if (request.accumulate()) {
        pass.arena().briefly(() -> target.addi(shaped.mul(pass.weight())));
      } else {
        target.assign(shaped).muli(pass.weight());
      }
      request.finished().accept(slots().get(slot));
    }

    @Override
    public double loss() {
      return loss;
    }
  }
}
