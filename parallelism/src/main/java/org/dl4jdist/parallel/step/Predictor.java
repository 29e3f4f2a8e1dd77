package org.dl4jdist.parallel.step;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.dl4jdist.parallel.input.BatchCodec;
import org.dl4jdist.parallel.input.BatchRules.Purpose;
import org.dl4jdist.parallel.input.Dealer.Deal;
import org.dl4jdist.parallel.input.Sharing;
import org.dl4jdist.parallel.input.Source;
import org.dl4jdist.parallel.network.Activation;
import org.dl4jdist.parallel.network.Batch;
import org.dl4jdist.parallel.network.Pass;
import org.jspecify.annotations.Nullable;
import org.nd4j.evaluation.IEvaluation;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/**
 * Inference. Each rank runs its share, and then all ranks get all results, so that any IEvaluation
 * works and none has to be merged. Call its methods within {@link Session#call}.
 */
public final class Predictor {
  private final Session session;
  private final Setup setup;
  private final List<String> outputs;

  /** Creates a predictor. */
  public Predictor(Session session) {
    this.session = session;
    setup = session.setup();
    outputs = setup.layout().graph().outputs();
  }

  /** Returns each of the network's outputs for a whole batch. */
  public INDArray[] output(Supplier<@Nullable Batch> batch, Sharing sharing) {
    Deal deal = session.deal(batch, sharing, Purpose.OUTPUT, 0, 0);
    List<Batch> results = results(deal, false);
    return IntStream.range(0, outputs.size())
        .mapToObj(output -> join(piecesOf(results, output)).feature(0))
        .toArray(INDArray[]::new);
  }

  /**
   * Shows every example once to the evaluations, on every rank.
   *
   * @param evaluations by the index of the output that they judge
   */
  public void evaluate(
      Source source,
      Sharing sharing,
      Map<Integer, ? extends List<? extends IEvaluation<?>>> evaluations) {
    for (int output : evaluations.keySet()) {
      if (output < 0 || output >= outputs.size()) {
        throw new IllegalArgumentException("There is no output " + output + ", only " + outputs);
      }
    }
    Supplier<@Nullable Batch> batches = source.epoch(0, 0, false, sharing);
    for (Deal deal = session.deal(batches, sharing, Purpose.EVALUATE, 0, 0);
        deal.examples() > 0;
        deal = session.deal(batches, sharing, Purpose.EVALUATE, 0, 0)) {
      List<Batch> results = results(deal, true);
      List<? extends Serializable> records =
          sharing == Sharing.SAME ? source.metadata() : List.of();
      evaluations.forEach(
          (output, judges) -> {
            List<Batch> pieces = piecesOf(results, output);
            // The ranks' own shares need not have time series of one length.
            for (Batch piece : sharing == Sharing.LOCAL ? pieces : List.of(join(pieces))) {
              judge(piece, outputs.get(output), records, judges);
            }
          });
    }
  }

  private static void judge(
      Batch piece,
      String output,
      List<? extends Serializable> records,
      List<? extends IEvaluation<?>> judges) {
    INDArray labels = piece.label(0);
    if (labels == null) {
      throw new IllegalArgumentException("The batch has no labels for '" + output + "'");
    }
    for (IEvaluation<?> judge : judges) {
      judge.eval(labels, piece.feature(0), piece.labelMask(0), records.isEmpty() ? null : records);
    }
  }

  /**
   * Returns what every rank has computed, with outputs in place of features, in the batch's order.
   */
  private List<Batch> results(Deal deal, boolean withLabels) {
    List<byte[]> all = new ArrayList<>();
    session.together(
        () ->
            all.addAll(setup.world().allGatherBytes(BatchCodec.encode(compute(deal, withLabels)))));
    return IntStream.range(0, all.size())
        .boxed()
        .sorted(Comparator.comparing(rank -> setup.mesh().coordinate(Setup.DATA, rank)))
        .map(rank -> BatchCodec.decode(all.get(rank)))
        .toList();
  }

  private Batch compute(Deal deal, boolean withLabels) {
    Map<String, Map<Integer, INDArray>> found = new HashMap<>();
    session.pass(
        deal.share(),
        false,
        deal.examples(),
        Pass.WHOLE_SERIES,
        (micro, edges) -> {
          for (String output : outputs) {
            Activation edge = edges.get(output);
            if (edge != null && reports(output)) {
              found
                  .computeIfAbsent(output, name -> new TreeMap<>())
                  .put(micro, edge.values().dup('c'));
            }
          }
        });
    Batch result = new Batch(new ArrayList<>(), new ArrayList<>(), List.of(), new ArrayList<>());
    for (int i = 0; i < outputs.size(); i++) {
      Map<Integer, INDArray> parts = found.get(outputs.get(i));
      boolean labelled = parts != null && withLabels;
      result.features().add(parts == null ? null : concatenate(List.copyOf(parts.values())));
      result.labels().add(labelled ? deal.share().label(i) : null);
      result.labelMasks().add(labelled ? deal.share().labelMask(i) : null);
    }
    return result;
  }

  /** Returns whether this rank speaks for its share about an output. */
  private boolean reports(String output) {
    return setup.mesh().coordinate(Setup.TENSOR) == 0
        && setup.layout().heldUnits().stream().anyMatch(unit -> unit.name().equals(output));
  }

  private static List<Batch> piecesOf(List<Batch> results, int output) {
    return results.stream()
        .filter(result -> result.features().get(output) != null)
        .map(
            result ->
                new Batch(
                    result.features().subList(output, output + 1),
                    result.labels().subList(output, output + 1),
                    List.of(),
                    result.labelMasks().subList(output, output + 1)))
        .toList();
  }

  private static Batch join(List<Batch> pieces) {
    return new Batch(
        join(pieces, piece -> piece.feature(0)),
        join(pieces, piece -> piece.label(0)),
        List.of(),
        join(pieces, piece -> piece.labelMask(0)));
  }

  private static List<@Nullable INDArray> join(
      List<Batch> pieces, Function<Batch, @Nullable INDArray> array) {
    List<INDArray> arrays = pieces.stream().<INDArray>map(array).filter(Objects::nonNull).toList();
    return Collections.singletonList(arrays.isEmpty() ? null : concatenate(arrays));
  }

  private static INDArray concatenate(List<INDArray> arrays) {
    return arrays.size() == 1 ? arrays.get(0) : Nd4j.concat(0, arrays.toArray(INDArray[]::new));
  }
}
