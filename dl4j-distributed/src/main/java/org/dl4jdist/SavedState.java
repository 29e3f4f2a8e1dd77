package org.dl4jdist;

import java.util.List;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.dl4jdist.checkpoint.TrainingState;
import org.dl4jdist.collectives.settings.Log;
import org.dl4jdist.parallel.shard.Holding;
import org.dl4jdist.parallel.shard.Parameter;
import org.dl4jdist.parallel.step.Progress;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.dataset.api.preprocessor.Normalizer;

/** A model as its checkpoints see it. */
record SavedState(DistributedModel<?> model) implements TrainingState {

  @Override
  public List<Parameter> parameters() {
    return model.session().setup().network().parameters();
  }

  @Override
  public List<Holding> holdings() {
    return model.session().weights().holdings();
  }

  @Override
  public Position position() {
    Progress progress = model.session().progress();
    return new Position(progress.updates(), progress.epoch(), progress.batch(), progress.seed());
  }

  @Override
  public Description describe() {
    return new Description(
        model.network().getClass().getSimpleName(),
        configuration(),
        model.strategy().toString(),
        model.normalizer().orElse(null));
  }

  /** Resuming does not need it, so a user's layer that has no JSON form must not fail the save. */
  private String configuration() {
    try {
      if (model.network() instanceof MultiLayerNetwork network) {
        return network.getLayerWiseConfigurations().toJson();
      }
      return model.network() instanceof ComputationGraph graph
          ? graph.getConfiguration().toJson()
          : "";
    } catch (RuntimeException e) {
      model
          .group()
          .settings()
          .log(Log.Subsystem.TRAIN)
          .warn(
              "The checkpoint will have no configuration, which cannot be written as JSON: {}",
              e.getMessage());
      return "";
    }
  }

  @Override
  public void restore(Position position, @Nullable Normalizer<?> normalizer) {
    model.session().together(model.session().weights()::holdingsChanged);
    model
        .session()
        .progress()
        .resume(position.iteration(), position.epoch(), position.batches(), position.seed());
    if (normalizer != null) {
      model.setNormalizer(normalizer);
    }
  }
}
