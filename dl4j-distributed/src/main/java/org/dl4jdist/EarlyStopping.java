package org.dl4jdist;

import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.deeplearning4j.earlystopping.EarlyStoppingConfiguration;
import org.deeplearning4j.earlystopping.EarlyStoppingResult;
import org.deeplearning4j.earlystopping.EarlyStoppingResult.TerminationReason;
import org.deeplearning4j.earlystopping.termination.EpochTerminationCondition;
import org.deeplearning4j.earlystopping.termination.IterationTerminationCondition;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.optimize.api.BaseTrainingListener;
import org.deeplearning4j.optimize.api.TrainingListener;
import org.dl4jdist.group.ProcessGroup;
import org.jspecify.annotations.Nullable;

/**
 * DL4J's early stopping. Rank 0 alone scores, asks the conditions and saves, since they read clocks
 * and files; the others learn what it decided.
 */
final class EarlyStopping<T extends Model> {
  private final DistributedModel<T> model;
  private final EarlyStoppingConfiguration<T> configuration;
  private final ProcessGroup world;
  private final Map<Integer, Double> scores = new LinkedHashMap<>();
  private @Nullable T best;
  private int bestEpoch = -1;
  private double bestScore = Double.NaN;

  /** On rank 0, the condition that has ended training. */
  private String reason = "";

  EarlyStopping(DistributedModel<T> model, EarlyStoppingConfiguration<T> configuration) {
    this.model = model;
    this.configuration = configuration;
    world = model.group();
  }

  EarlyStoppingResult<T> run(Runnable oneEpoch) {
    configuration.validate();
    if (configuration.getScoreCalculator() == null) {
      throw new IllegalArgumentException("Early stopping needs a score calculator");
    }
    iterationConditions().forEach(IterationTerminationCondition::initialize);
    epochConditions().forEach(EpochTerminationCondition::initialize);
    TrainingListener watcher = new Watcher();
    model.trainer().listenersOnAllRanks().add(watcher);
    try {
      for (int epoch = 0; ; epoch++) {
        oneEpoch.run();
        if (model.session().progress().stopped()) {
          T last = model.gather();
          world.onRankZero(() -> saveLatest(last, 0));
          return result(TerminationReason.IterationTerminationCondition, epoch);
        }
        if (epoch % configuration.getEvaluateEveryNEpochs() == 0 && endsAfter(epoch)) {
          return result(TerminationReason.EpochTerminationCondition, epoch + 1);
        }
      }
    } finally {
      model.trainer().listenersOnAllRanks().remove(watcher);
    }
  }

  private boolean endsAfter(int epoch) {
    T network = model.gather();
    boolean minimize = configuration.getScoreCalculator().minimizeScore();
    double[] own = new double[1];
    world.onRankZero(() -> own[0] = configuration.getScoreCalculator().calculateScore(network));
    double score = Double.parseDouble(world.broadcastString(Double.toString(own[0]), 0));
    scores.put(epoch, score);
    boolean improved =
        Double.isNaN(bestScore) || (minimize ? score < bestScore : score > bestScore);
    if (improved) {
      best = network;
      bestEpoch = epoch;
      bestScore = score;
    }
    world.onRankZero(
        () -> {
          if (improved) {
            configuration.getModelSaver().saveBestModel(network, score);
          }
          saveLatest(network, score);
          epochConditions().stream()
              .filter(condition -> condition.terminate(epoch, score, minimize))
              .findFirst()
              .ifPresent(condition -> reason = condition.toString());
        });
    return !world.broadcastString(reason, 0).isEmpty();
  }

  private void saveLatest(T network, double score) throws IOException {
    if (configuration.isSaveLastModel()) {
      configuration.getModelSaver().saveLatestModel(network, score);
    }
  }

  private EarlyStoppingResult<T> result(TerminationReason kind, int epochs) {
    String details = world.broadcastString(reason.isEmpty() ? "model.stop()" : reason, 0);
    return new EarlyStoppingResult<>(kind, details, scores, bestEpoch, bestScore, epochs, best);
  }

  private List<IterationTerminationCondition> iterationConditions() {
    return Objects.requireNonNullElse(configuration.getIterationTerminationConditions(), List.of());
  }

  private List<EpochTerminationCondition> epochConditions() {
    return Objects.requireNonNullElse(configuration.getEpochTerminationConditions(), List.of());
  }

  private final class Watcher extends BaseTrainingListener {
    @Override
    public void iterationDone(Model network, int iteration, int epoch) {
      for (IterationTerminationCondition condition : iterationConditions()) {
        if (world.rank() == 0 && reason.isEmpty() && condition.terminate(network.score())) {
          reason = condition.toString();
          model.stop();
        }
      }
    }
  }
}
