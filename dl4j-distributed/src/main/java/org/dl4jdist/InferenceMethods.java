package org.dl4jdist;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.dl4jdist.parallel.input.Sharing;
import org.dl4jdist.parallel.input.Source;
import org.dl4jdist.parallel.network.Batch;
import org.dl4jdist.parallel.network.Network;
import org.dl4jdist.parallel.network.SameDiffNetwork;
import org.dl4jdist.parallel.step.Predictor;
import org.dl4jdist.parallel.step.Session;
import org.jspecify.annotations.Nullable;
import org.nd4j.evaluation.IEvaluation;
import org.nd4j.evaluation.classification.Evaluation;
import org.nd4j.evaluation.classification.ROC;
import org.nd4j.evaluation.regression.RegressionEvaluation;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.api.iterator.DataSetIterator;
import org.nd4j.linalg.dataset.api.iterator.MultiDataSetIterator;

/** The methods of a {@link DistributedModel} that predict and evaluate, with DL4J's overloads. */
public abstract sealed class InferenceMethods permits TrainingMethods {
  private final Session session;
  private final Predictor predictor;
  private final Sharing global;

  InferenceMethods(Session session, Strategy strategy) {
    this.session = session;
    predictor = new Predictor(session);
    global = strategy.rankZeroReads() ? Sharing.RANK_ZERO : Sharing.SAME;
  }

  final Session session() {
    return session;
  }

  /** Returns how the ranks come by a batch that is not their own. */
  final Sharing sharing() {
    return global;
  }

  /** Returns the network's first output for a batch. */
  public final INDArray output(@Nullable INDArray features) {
    return output(features, null);
  }

  /** Returns the network's first output for a batch with a mask. */
  public final INDArray output(@Nullable INDArray features, @Nullable INDArray featuresMask) {
    return output(() -> Batch.of(features, null, featuresMask, null))[0];
  }

  /** Returns all of the network's outputs for a batch of several inputs. */
  public final INDArray[] output(INDArray @Nullable [] features) {
    return output(features, null);
  }

  /** Returns all of the network's outputs for a batch of several inputs, with masks. */
  public final INDArray[] output(
      INDArray @Nullable [] features, INDArray @Nullable [] featureMasks) {
    return output(() -> Batch.of(features, null, featureMasks, null));
  }

  private INDArray[] output(Supplier<Batch> batch) {
    return infer(null, () -> predictor.output(Source.once(batch), global));
  }

  /**
   * Returns variables of a SameDiff graph that have a value for each example.
   *
   * @param placeholders by the names that the training configuration maps
   */
  public final Map<String, INDArray> output(
      Map<String, INDArray> placeholders, String... variables) {
    Map<String, INDArray> results = new LinkedHashMap<>();
    for (String variable : variables) {
      Supplier<Batch> batch =
          () -> ((SameDiffNetwork) session.setup().network()).batchOf(placeholders);
      results.put(variable, infer(variable, () -> predictor.output(Source.once(batch), global))[0]);
    }
    return results;
  }

  /**
   * Evaluates a variable of a SameDiff graph against the first labels, and returns the evaluation.
   */
  public final <T extends IEvaluation<?>> T evaluate(
      @Nullable DataSetIterator iterator, String variable, T evaluation) {
    return judge(variable, Source.of(iterator), global, Map.of(0, List.of(evaluation)), evaluation);
  }

  /** As {@link #evaluate(DataSetIterator, String, IEvaluation)}. */
  public final <T extends IEvaluation<?>> T evaluate(
      @Nullable MultiDataSetIterator iterator, String variable, T evaluation) {
    return judge(variable, Source.of(iterator), global, Map.of(0, List.of(evaluation)), evaluation);
  }

  /** Evaluates the first output as a classifier. */
  public final Evaluation evaluate(@Nullable DataSetIterator iterator) {
    List<String> names =
        iterator == null || global != Sharing.SAME ? null : Source.classNames(iterator);
    return evaluate(iterator, names == null ? new Evaluation() : new Evaluation(names));
  }

  /** Evaluates the first output as a classifier. */
  public final Evaluation evaluate(@Nullable MultiDataSetIterator iterator) {
    return evaluate(iterator, new Evaluation());
  }

  /**
   * Shows every example of the first output once to an evaluation of any kind, and returns that.
   */
  public final <T extends IEvaluation<?>> T evaluate(
      @Nullable DataSetIterator iterator, T evaluation) {
    return evaluate(Source.of(iterator), global, evaluation);
  }

  /** As {@link #evaluate(DataSetIterator, IEvaluation)}. */
  public final <T extends IEvaluation<?>> T evaluate(
      @Nullable MultiDataSetIterator iterator, T evaluation) {
    return evaluate(Source.of(iterator), global, evaluation);
  }

  /**
   * Runs several evaluations in one pass; the keys are the indices of the outputs that they judge.
   */
  public final void evaluate(
      @Nullable MultiDataSetIterator iterator,
      Map<Integer, ? extends List<? extends IEvaluation<?>>> evaluations) {
    judge(null, Source.of(iterator), global, evaluations, true);
  }

  private <T extends IEvaluation<?>> T evaluate(Source source, Sharing sharing, T evaluation) {
    return judge(null, source, sharing, Map.of(0, List.of(evaluation)), evaluation);
  }

  /**
   * As DL4J's method: runs several evaluations of the first output in one pass, and returns them.
   */
  @SafeVarargs
  @SuppressWarnings("varargs") // The array goes back to the caller who made it.
  public final <T extends IEvaluation<?>> T[] doEvaluation(
      @Nullable DataSetIterator iterator, T... evaluations) {
    return judge(null, Source.of(iterator), global, Map.of(0, List.of(evaluations)), evaluations);
  }

  /** Evaluates the first output as a regression. */
  public final RegressionEvaluation evaluateRegression(@Nullable DataSetIterator iterator) {
    return evaluate(iterator, new RegressionEvaluation());
  }

  /** Evaluates the first output as a binary classifier; 0 steps gives the exact curve. */
  public final ROC evaluateROC(@Nullable DataSetIterator iterator, int thresholdSteps) {
    return evaluate(iterator, new ROC(thresholdSteps));
  }

  /** Evaluates the first output as a classifier, over all ranks' own examples. */
  public final Evaluation evaluateLocal(@Nullable DataSetIterator iterator) {
    return evaluateLocal(iterator, new Evaluation());
  }

  /** As {@link #evaluate(DataSetIterator, IEvaluation)}, over all ranks' own examples. */
  public final <T extends IEvaluation<?>> T evaluateLocal(
      @Nullable DataSetIterator iterator, T evaluation) {
    return evaluate(Source.of(iterator), Sharing.LOCAL, evaluation);
  }

  /** As {@link #evaluate(DataSetIterator, IEvaluation)}, over all ranks' own examples. */
  public final <T extends IEvaluation<?>> T evaluateLocal(
      @Nullable MultiDataSetIterator iterator, T evaluation) {
    return evaluate(Source.of(iterator), Sharing.LOCAL, evaluation);
  }

  private <T> T judge(
      @Nullable String variable,
      Source source,
      Sharing sharing,
      Map<Integer, ? extends List<? extends IEvaluation<?>>> evaluations,
      T result) {
    return infer(
        variable,
        () -> {
          predictor.evaluate(source, sharing, evaluations);
          return result;
        });
  }

  /**
   * A SameDiff graph has no outputs of its own, so it needs a variable, and no other model takes
   * one.
   */
  private <T> T infer(@Nullable String variable, Supplier<T> inference) {
    Network<?> network = session.setup().network();
    if (network instanceof SameDiffNetwork graph && variable != null) {
      graph.select(variable);
    } else if (network instanceof SameDiffNetwork || variable != null) {
      throw new IllegalArgumentException(
          "output and evaluate take the name of a variable for a SameDiff graph, and for no other model");
    }
    return session.call(inference);
  }
}
