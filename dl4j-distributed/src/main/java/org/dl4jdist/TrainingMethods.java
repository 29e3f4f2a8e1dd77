package org.dl4jdist;

import java.util.function.Supplier;
import org.deeplearning4j.nn.conf.layers.FeedForwardLayer;
import org.dl4jdist.parallel.input.Sharing;
import org.dl4jdist.parallel.input.Source;
import org.dl4jdist.parallel.network.Batch;
import org.dl4jdist.parallel.network.UnitGraph;
import org.dl4jdist.parallel.step.Session;
import org.dl4jdist.parallel.step.Trainer;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.api.DataSet;
import org.nd4j.linalg.dataset.api.MultiDataSet;
import org.nd4j.linalg.dataset.api.iterator.DataSetIterator;
import org.nd4j.linalg.dataset.api.iterator.MultiDataSetIterator;
import org.nd4j.linalg.util.FeatureUtil;

/** The methods of a {@link DistributedModel} that train, with DL4J's names and overloads. */
public abstract sealed class TrainingMethods extends InferenceMethods permits SavingMethods {
  private final Trainer trainer;
  private final Pretraining pretraining;
  private final Sharing global;

  TrainingMethods(Session session, Strategy strategy) {
    super(session, strategy);
    trainer = new Trainer(session, strategy.choices().checkInterval());
    pretraining = new Pretraining(session, trainer, strategy);
    global = sharing();
  }

  final Trainer trainer() {
    return trainer;
  }

  /** Trains for one epoch. */
  public final void fit(@Nullable DataSetIterator iterator) {
    session().run(() -> trainer.fit(Source.of(iterator), global));
  }

  /** Trains for one epoch. */
  public final void fit(@Nullable MultiDataSetIterator iterator) {
    session().run(() -> trainer.fit(Source.of(iterator), global));
  }

  /** Trains for so many more epochs; or, after {@code resumeOrStart}, for so many in all. */
  public final void fit(@Nullable DataSetIterator iterator, int epochs) {
    session().run(() -> trainer.fit(Source.of(iterator), epochs, global));
  }

  /** As {@link #fit(DataSetIterator, int)}. */
  public final void fit(@Nullable MultiDataSetIterator iterator, int epochs) {
    session().run(() -> trainer.fit(Source.of(iterator), epochs, global));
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
    UnitGraph graph = session().setup().network().graph();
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
    session().run(() -> trainer.fit(Source.once(batch), sharing));
  }

  /**
   * Trains for one epoch on this rank's own examples. The ranks' batches of one step are its batch.
   * They may differ in size and number, and a rank may have none.
   */
  public final void fitLocal(@Nullable DataSetIterator iterator) {
    session().run(() -> trainer.fit(Source.of(iterator), Sharing.LOCAL));
  }

  /** As {@link #fitLocal(DataSetIterator)}. */
  public final void fitLocal(@Nullable MultiDataSetIterator iterator) {
    session().run(() -> trainer.fit(Source.of(iterator), Sharing.LOCAL));
  }

  /** As {@link #fit(DataSetIterator, int)}, on this rank's own examples. */
  public final void fitLocal(@Nullable DataSetIterator iterator, int epochs) {
    session().run(() -> trainer.fit(Source.of(iterator), epochs, Sharing.LOCAL));
  }

  /** As {@link #fit(DataSetIterator, int)}, on this rank's own examples. */
  public final void fitLocal(@Nullable MultiDataSetIterator iterator, int epochs) {
    session().run(() -> trainer.fit(Source.of(iterator), epochs, Sharing.LOCAL));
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

  /** Pretrains each autoencoder and VAE in turn, for one epoch. */
  public final void pretrain(@Nullable DataSetIterator iterator) {
    pretrain(iterator, 1);
  }

  /** Pretrains each autoencoder and VAE in turn. */
  public final void pretrain(@Nullable DataSetIterator iterator, int epochs) {
    pretraining.all(own -> own.fit(Source.of(iterator), epochs, global));
  }

  /** Pretrains each autoencoder and VAE in turn. */
  public final void pretrain(@Nullable MultiDataSetIterator iterator, int epochs) {
    pretraining.all(own -> own.fit(Source.of(iterator), epochs, global));
  }

  /** Pretrains one layer of a MultiLayerNetwork for one epoch. */
  public final void pretrainLayer(int layer, @Nullable DataSetIterator iterator) {
    pretrainLayer(layer, iterator, 1);
  }

  /** Pretrains one layer of a MultiLayerNetwork. */
  public final void pretrainLayer(int layer, @Nullable DataSetIterator iterator, int epochs) {
    pretraining.one(layer, own -> own.fit(Source.of(iterator), epochs, global));
  }

  /** Pretrains one layer of a MultiLayerNetwork on one batch. */
  public final void pretrainLayer(int layer, @Nullable INDArray features) {
    pretraining.one(
        layer, own -> own.fit(Source.once(() -> Batch.of(features, null, null, null)), global));
  }

  /** Pretrains the named layer for one epoch. */
  public final void pretrainLayer(String layer, @Nullable DataSetIterator iterator) {
    pretraining.one(layer, own -> own.fit(Source.of(iterator), global));
  }

  /** Pretrains the named layer for one epoch. */
  public final void pretrainLayer(String layer, @Nullable MultiDataSetIterator iterator) {
    pretraining.one(layer, own -> own.fit(Source.of(iterator), global));
  }
}
