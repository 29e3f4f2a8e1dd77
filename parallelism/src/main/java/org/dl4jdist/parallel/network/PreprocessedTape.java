package org.dl4jdist.parallel.network;

import java.util.List;
import org.deeplearning4j.nn.api.MaskState;
import org.deeplearning4j.nn.conf.InputPreProcessor;
import org.jspecify.annotations.Nullable;
import org.nd4j.common.primitives.Pair;
import org.nd4j.linalg.api.ndarray.INDArray;

/** A unit's pass with DL4J's input preprocessor before it. */
final class PreprocessedTape implements Tape {
  private final InputPreProcessor preprocessor;
  private final Arena arena;
  private final int examples;
  private final Tape tape;

  PreprocessedTape(InputPreProcessor configured, Unit unit, Activation input, Pass pass) {
    // Some preprocessors remember the input's shape for the way back.
    preprocessor = configured.clone();
    arena = pass.arena();
    examples = Math.toIntExact(pass.batch().examples());
    INDArray values = preprocessor.preProcess(input.values(), examples, arena.forward());
    Pair<INDArray, MaskState> mask =
        input.mask() == null
            ? null
            : preprocessor.feedForwardMaskArray(input.mask(), input.maskState(), examples);
    tape = unit.forward(List.of(Activation.masked(values, mask)), pass);
  }

  @Override
  public @Nullable Activation output() {
    return tape.output();
  }

  @Override
  public List<INDArray> backward(@Nullable INDArray gradient, Request request) {
    List<INDArray> gradients = tape.backward(gradient, request);
    if (!request.toInputs() || gradients.isEmpty()) {
      return List.of();
    }
    return List.of(
        arena.briefly(
            () -> arena.keep(preprocessor.backprop(gradients.get(0), examples, arena.backward()))));
  }

  @Override
  public double loss() {
    return tape.loss();
  }

  @Override
  public void discard() {
    tape.discard();
  }
}
