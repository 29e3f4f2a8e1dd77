package org.dl4jdist;

import java.util.List;
import java.util.Optional;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.dl4jdist.checkpoint.TrainingState;
import org.dl4jdist.parallel.shard.Holding;
import org.dl4jdist.parallel.shard.Parameter;
import org.dl4jdist.parallel.step.Progress;
import org.dl4jdist.parallel.step.Session;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.dataset.api.preprocessor.Normalizer;

/** A model as its checkpoints see it. */
final class SavedState implements TrainingState {
  private final Session session;
  private final Strategy strategy;
  private @Nullable Normalizer<?> normalizer;

  SavedState(Session session, Strategy strategy) {
    this.session = session;
    this.strategy = strategy;
  }

  Optional<Normalizer<?>> normalizer() {
    return Optional.ofNullable(normalizer);
  }

  void setNormalizer(@Nullable Normalizer<?> newNormalizer) {
    normalizer = newNormalizer;
  }

  private Object model() {
    return session.setup().network().model();
  }

  @Override
  public List<Parameter> parameters() {
    return session.setup().network().parameters();
  }

  @Override
  public List<Holding> holdings() {
    return session.weights().holdings();
  }

  @Override
  public Position position() {
    Progress progress = session.progress();
    return new Position(progress.updates(), progress.epoch(), progress.batch(), progress.seed());
  }

  @Override
  public Description describe() {
    return new Description(
        model().getClass().getSimpleName(), configuration(), strategy.toString(), normalizer);
  }

  /** Resuming does not need it, so a user's layer that has no JSON form must not fail the save. */
  private String configuration() {
    try {
      if (model() instanceof MultiLayerNetwork network) {
        return network.getLayerWiseConfigurations().toJson();
      }
      return model() instanceof ComputationGraph graph ? graph.getConfiguration().toJson() : "";
    } catch (RuntimeException e) {
      session
          .setup()
          .log()
          .warn(
              "The checkpoint will have no configuration, which cannot be written as JSON: {}",
              e.getMessage());
      return "";
    }
  }

  @Override
  public void restore(Position position, @Nullable Normalizer<?> saved) {
    session.together(session.weights()::holdingsChanged);
    session
        .progress()
        .resume(position.iteration(), position.epoch(), position.batches(), position.seed());
    if (saved != null) {
      normalizer = saved;
    }
  }
}
