package org.dl4jdist.parallel.network;

import java.util.Objects;
import org.deeplearning4j.nn.api.Layer;
import org.deeplearning4j.nn.params.CenterLossParamInitializer;
import org.dl4jdist.parallel.shard.Parameter;
import org.dl4jdist.parallel.shard.Peers;
import org.dl4jdist.parallel.shard.Vectors;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;

/** A center loss, whose centers move by a mean over each class's examples in the whole batch. */
final class CenterLossUnit extends LayerUnit {
  private final Peers dataRanks;
  private final int centers;
  private final INDArray classSizes;

  CenterLossUnit(LayerUnit plain, Peers dataRanks) {
    super(plain.blueprint(), plain.slots());
    this.dataRanks = dataRanks;
    centers =
        slots().stream()
            .map(slot -> slot.parameter().name())
            .toList()
            .indexOf(blueprint().prefix() + "_" + CenterLossParamInitializer.CENTER_KEY);
    Parameter parameter = slots().get(centers).parameter();
    classSizes = Vectors.zeros(parameter.type(), parameter.shape()[0]);
  }

  @Override
  public void prepare(Batch share) {
    if (share.isEmpty()) {
      classSizes.assign(0);
    } else {
      classSizes.assign(count(share));
    }
    dataRanks.sum(classSizes);
  }

  @Override
  Gradients backward(Layer layer, @Nullable INDArray gradient, Pass pass) {
    Gradients result = super.backward(layer, gradient, pass);
    // DL4J has divided by one more than the class's size in this micro-batch.
    INDArray factors = count(pass.batch()).addi(1).divi(classSizes.add(1));
    split(gradients()).get(centers).shaped().muliColumnVector(factors.reshape(factors.length(), 1));
    return result;
  }

  private INDArray count(Batch batch) {
    INDArray labels = Objects.requireNonNull(batch.label(blueprint().output()), "labels");
    return labels.castTo(classSizes.dataType()).sum(0).reshape(classSizes.length());
  }
}
