package org.dl4jdist;

import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.deeplearning4j.nn.conf.layers.FeedForwardLayer;
import org.dl4jdist.parallel.input.Sharing;
import org.dl4jdist.parallel.input.Source;
import org.dl4jdist.parallel.network.Batch;
import org.dl4jdist.parallel.network.UnitGraph;
import org.dl4jdist.parallel.step.Predictor;
import org.dl4jdist.parallel.step.Session;
import org.dl4jdist.parallel.step.Trainer;
import org.jspecify.annotations.Nullable;
import org.nd4j.evaluation.IEvaluation;
import org.nd4j.evaluation.classification.Evaluation;
import org.nd4j.evaluation.classification.ROC;
import org.nd4j.evaluation.regression.RegressionEvaluation;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.api.DataSet;
import org.nd4j.linalg.dataset.api.MultiDataSet;
import org.nd4j.linalg.dataset.api.iterator.DataSetIterator;
import org.nd4j.linalg.dataset.api.iterator.MultiDataSetIterator;
import org.nd4j.linalg.util.FeatureUtil;

/** The methods of a {@link DistributedModel} that take data, with DL4J's names and overloads. */
public abstract sealed class ModelMethods permits DistributedModel {
  private final Session session;
  private final Trainer trainer;
  private final Predictor predictor;
  private final Sharing global;

  ModelMethods(Session session, Strategy strategy) {
    this.session = session;
    trainer = new Trainer(session, strategy.checkInterval());
    predictor = new Predictor(session);
    global = strategy.rankZeroReads() ? Sharing.RANK_ZERO : Sharing.SAME;
  }

  final Session session() {
    return session;
  }

  final Trainer trainer() {
    return trainer;
  }

  /** Trains for one epoch. */
  public final void fit(@Nullable DataSetIterator iterator) {
    session.run(() -> trainer.fit(Source.of(iterator), global));
  }

  /** Trains for one epoch. */
  public final void fit(@Nullable MultiDataSetIterator iterator) {
    session.run(() -> trainer.fit(Source.of(iterator), global));
  }

  /**
   * Trains for so many more epochs; or, first after a checkpoint was loaded, for so many in all.
   */
  public final void fit(@Nullable DataSetIterator iterator, int epochs) {
    session.run(() -> trainer.fit(Source.of(iterator), epochs, global));
  }

  /** As {@link #fit(DataSetIterator, int)}. */
  public final void fit(@Nullable MultiDataSetIterator iterator, int epochs) {
    session.run(() -> trainer.fit(Source.of(iterator), epochs, global));
  }

  /** Trains on one batch. */
  public final void fit(@Nullable DataSet batch) {
    fit(() -> batch == null ? Batch.EMPTY : Batch.of(batch), global);
  }

  /** Trains on one batch. */
  public final void fit(@Nullable MultiDataSet batch) {
    fit(() -> batch == null ? Batch.EMPTY : Batch.of(batch), global);
  }

  /** Trains on one batch. */
  public final void fit(@Nullable INDArray features, @Nullable INDArray labels) {
    fit(features, labels, null, null);
  }

  /** Trains on one batch with masks. */
  public final void fit(
      @Nullable INDArray features,
      @Nullable INDArray labels,
      @Nullable INDArray featuresMask,
      @Nullable INDArray labelsMask) {
    fit(() -> Batch.of(features, labels, featuresMask, labelsMask), global);
  }

  /** Trains on one batch whose labels are the numbers of classes. */
  public final void fit(INDArray features, int[] labels) {
    UnitGraph graph = session.setup().network().graph();
    if (!(graph.node(graph.outputs().get(0)).layer() instanceof FeedForwardLayer output)) {
      throw new IllegalArgumentException(
          "The output has no number of classes. Pass an array of labels.");
    }
    fit(
        () -> Batch.of(features, FeatureUtil.toOutcomeMatrix(labels, output.getNOut()), null, null),
        global);
  }

  /** Trains on one batch of several inputs and outputs. */
  public final void fit(INDArray @Nullable [] features, INDArray @Nullable [] labels) {
    fit(features, labels, null, null);
  }

  /** Trains on one batch of several inputs and outputs, with masks. */
  public final void fit(
      INDArray @Nullable [] features,
      INDArray @Nullable [] labels,
      INDArray @Nullable [] featureMasks,
      INDArray @Nullable [] labelMasks) {
    fit(() -> Batch.of(features, labels, featureMasks, labelMasks), global);
  }

  private void fit(Supplier<Batch> batch, Sharing sharing) {
    session.run(() -> trainer.fit(Source.once(batch), sharing));
  }

  /**
   * Trains for one epoch on this rank's own examples. The ranks' batches of one step are its batch.
   * They may differ in size and number, and a rank may have none.
   */
  public final void fitLocal(@Nullable DataSetIterator iterator) {
    session.run(() -> trainer.fit(Source.of(iterator), Sharing.LOCAL));
  }

  /** As {@link #fitLocal(DataSetIterator)}. */
  public final void fitLocal(@Nullable MultiDataSetIterator iterator) {
    session.run(() -> trainer.fit(Source.of(iterator), Sharing.LOCAL));
  }

  /** As {@link #fit(DataSetIterator, int)}, on this rank's own examples. */
  public final void fitLocal(@Nullable DataSetIterator iterator, int epochs) {
    session.run(() -> trainer.fit(Source.of(iterator), epochs, Sharing.LOCAL));
  }

  /** As {@link #fit(DataSetIterator, int)}, on this rank's own examples. */
  public final void fitLocal(@Nullable MultiDataSetIterator iterator, int epochs) {
    session.run(() -> trainer.fit(Source.of(iterator), epochs, Sharing.LOCAL));
  }

  /** Trains on one batch, of which this is this rank's share: null if it has no example. */
  public final void fitLocal(@Nullable DataSet share) {
    fit(() -> share == null ? Batch.EMPTY : Batch.of(share), Sharing.LOCAL);
  }

  /** As {@link #fitLocal(DataSet)}. */
  public final void fitLocal(@Nullable MultiDataSet share) {
    fit(() -> share == null ? Batch.EMPTY : Batch.of(share), Sharing.LOCAL);
  }

  /** As {@link #fitLocal(DataSet)}. */
  public final void fitLocal(@Nullable INDArray features, @Nullable INDArray labels) {
    fit(() -> Batch.of(features, labels, null, null), Sharing.LOCAL);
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
    return session.call(() -> predictor.output(Source.once(batch), global));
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
    session.run(() -> predictor.evaluate(Source.of(iterator), global, evaluations));
  }

  private <T extends IEvaluation<?>> T evaluate(Source source, Sharing sharing, T evaluation) {
    session.run(() -> predictor.evaluate(source, sharing, Map.of(0, List.of(evaluation))));
    return evaluation;
  }

  /**
   * As DL4J's method: runs several evaluations of the first output in one pass, and returns them.
   */
  @SafeVarargs
  @SuppressWarnings("varargs") // The array goes back to the caller who made it.
  public final <T extends IEvaluation<?>> T[] doEvaluation(
      @Nullable DataSetIterator iterator, T... evaluations) {
    Source source = Source.of(iterator);
    session.run(() -> predictor.evaluate(source, global, Map.of(0, List.of(evaluations))));
    return evaluations;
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
}
