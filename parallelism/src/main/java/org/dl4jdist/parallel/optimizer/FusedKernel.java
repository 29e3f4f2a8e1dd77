package org.dl4jdist.parallel.optimizer;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.IntConsumer;
import org.dl4jdist.group.ArrayLayout;
import org.dl4jdist.parallel.shard.Vectors;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.learning.config.AdaGrad;
import org.nd4j.linalg.learning.config.Adam;
import org.nd4j.linalg.learning.config.IUpdater;
import org.nd4j.linalg.learning.config.Nesterovs;
import org.nd4j.linalg.learning.config.NoOp;
import org.nd4j.linalg.learning.config.RmsProp;
import org.nd4j.linalg.learning.config.Sgd;
import org.nd4j.linalg.learning.regularization.L1Regularization;
import org.nd4j.linalg.learning.regularization.L2Regularization;
import org.nd4j.linalg.learning.regularization.Regularization;
import org.nd4j.linalg.learning.regularization.WeightDecay;

/** The whole update in one pass over host memory, tile by tile, for the common updaters. */
final class FusedKernel implements Kernel {
  /** Exact classes: a subclass may compute anything. */
  private static final Set<Class<?>> KNOWN =
      Set.of(
          NoOp.class,
          Sgd.class,
          Nesterovs.class,
          RmsProp.class,
          AdaGrad.class,
          Adam.class,
          L1Regularization.class,
          L2Regularization.class,
          WeightDecay.class);

  private final Part part;
  private final Tile tile;

  /** The arrays behind the tile's rows. */
  private final List<INDArray> rows = new ArrayList<>();

  FusedKernel(Part part, Tiles tiles) {
    this.part = part;
    tile = tiles.of(part.gradient().dataType());
    rows.add(part.gradient());
    rows.add(part.holding().values());
    rows.addAll(part.holding().state());
  }

  static boolean supports(Part part) {
    DataType type = part.gradient().dataType();
    return ArrayLayout.onHost()
        && (type == DataType.FLOAT || type == DataType.DOUBLE)
        && KNOWN.contains(part.rule().updater().getClass())
        && part.rule().regularization().stream().allMatch(term -> KNOWN.contains(term.getClass()));
  }

  @Override
  public void apply(Update update, Scaling scaling, boolean keepUpdate) {
    IntConsumer[] stages = stages(update, scaling).toArray(IntConsumer[]::new);
    long length = part.gradient().length();
    for (long start = 0; start < length; start += Vectors.WINDOW) {
      long from = start;
      int windowLength = (int) Math.min(Vectors.WINDOW, length - start);
      tile.attach(rows.stream().map(row -> Vectors.window(row, from, windowLength)).toList());
      for (int position = 0; position < windowLength; position += Tile.SIZE) {
        applyToTile(stages, position, Math.min(Tile.SIZE, windowLength - position), keepUpdate);
      }
    }
  }

  private void applyToTile(IntConsumer[] stages, int position, int count, boolean keepUpdate) {
    for (int row = 0; row < rows.size(); row++) {
      tile.load(row, position, count);
    }
    for (IntConsumer stage : stages) {
      stage.accept(count);
    }
    for (int row = keepUpdate ? Tile.GRADIENT : Tile.VALUES; row < rows.size(); row++) {
      tile.store(row, position, count);
    }
  }

  /** This step's operations in DL4J's order, with every schedule read once. */
  private List<IntConsumer> stages(Update update, Scaling scaling) {
    int iteration = update.iteration();
    int epoch = update.epoch();
    List<IntConsumer> stages = new ArrayList<>();
    stages.add(count -> tile.scale(count, scaling.factor()));
    if (scaling.clamps()) {
      stages.add(count -> tile.clamp(count, scaling.limit()));
    }
    for (Regularization term : part.rule().regularization()) {
      if (term instanceof L1Regularization l1) {
        double weight = l1.getL1().valueAt(iteration, epoch);
        stages.add(count -> tile.addSigns(count, weight));
      } else if (term instanceof L2Regularization l2) {
        double weight = l2.getL2().valueAt(iteration, epoch);
        stages.add(count -> tile.addValues(count, weight));
      }
    }
    double rate = update.learningRate(part.rule().updater());
    stages.add(updater(part.rule().updater(), rate, update));
    for (Regularization term : part.rule().regularization()) {
      if (term instanceof WeightDecay decay) {
        double weight = decay.getCoeff().valueAt(iteration, epoch) * (decay.isApplyLR() ? rate : 1);
        stages.add(count -> tile.addValues(count, weight));
      }
    }
    stages.add(tile::subtract);
    return stages;
  }

  private IntConsumer updater(IUpdater updater, double rate, Update update) {
    if (updater instanceof Adam adam) {
      double beta1 = tile.round(adam.getBeta1());
      double beta2 = tile.round(adam.getBeta2());
      double steps = update.iteration() + 1.0;
      double corrected =
          rate * Math.sqrt(1 - Math.pow(beta2, steps)) / (1 - Math.pow(beta1, steps));
      // ND4J takes epsilon in place of a rate that is zero or not a number.
      double alpha = corrected == 0 || !Double.isFinite(corrected) ? adam.getEpsilon() : corrected;
      return count -> tile.adam(count, alpha, beta1, beta2, adam.getEpsilon());
    }
    if (updater instanceof Nesterovs nesterovs) {
      double momentum = nesterovs.currentMomentum(update.iteration(), update.epoch());
      return count -> tile.nesterovs(count, rate, momentum);
    }
    if (updater instanceof RmsProp rms) {
      double decay = tile.round(rms.getRmsDecay());
      return count -> tile.rootMeanSquare(count, rate, decay, 1 - decay, rms.getEpsilon());
    }
    if (updater instanceof AdaGrad adaGrad) {
      return count -> tile.rootMeanSquare(count, rate, 1, 1, adaGrad.getEpsilon());
    }
    return count -> tile.scale(count, rate);
  }
}
