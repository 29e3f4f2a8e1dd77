package org.dl4jdist.collectives.algorithm;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import org.dl4jdist.collectives.Operation;
import org.dl4jdist.collectives.settings.Selection;
import org.dl4jdist.collectives.settings.Settings;
import org.dl4jdist.collectives.settings.Variable;

/** Picks the cheapest of the algorithms, protocols and channel counts that the settings allow. */
final class Selector {
  /** A GPU kernel's blocks must all be resident at once, and a tree's lane is four of them. */
  private static final int MOST_TREE_LANES = 16;

  private final Layout layout;
  private final CostModel model;
  private final Settings settings;

  Selector(Layout layout, CostModel model, Settings settings) {
    this.layout = layout;
    this.model = model;
    this.settings = settings;
  }

  Choice choose(Operation operation, double bytes, boolean uneven) {
    List<Algorithm> able =
        Arrays.stream(Algorithm.values())
            .filter(algorithm -> algorithm.recipe().supports(operation, layout, uneven))
            .toList();
    if (able.isEmpty()) {
      throw new IllegalArgumentException(operation.label() + " is not a collective");
    }
    if (layout.size() == 1) {
      return new Choice(able.get(0), Protocol.SIMPLE, 1, 0, "one rank only copies");
    }
    List<Algorithm> allowed = allowed(able, settings.get(Variable.ALGO), operation);
    List<Choice> ranked = new ArrayList<>();
    for (Algorithm algorithm : allowed.isEmpty() ? able : allowed) {
      ranked.add(best(algorithm, operation, bytes));
    }
    ranked.sort(Comparator.comparingDouble(Choice::micros));
    List<String> reasons = new ArrayList<>();
    if (allowed.isEmpty()) {
      reasons.add("NCCL_ALGO allows none that can run this");
    } else if (allowed.size() < able.size()) {
      reasons.add("limited by NCCL_ALGO");
    }
    if (ranked.size() > 1) {
      Choice next = ranked.get(1);
      long tenths = Math.round(next.micros() * 10);
      reasons.add(
          "next best " + next.algorithm().label() + ", " + tenths / 10 + "." + tenths % 10 + " us");
    }
    Choice best = ranked.get(0);
    String reason =
        reasons.isEmpty() ? "the only one that can run this" : String.join("; ", reasons);
    return new Choice(best.algorithm(), best.protocol(), best.channels(), best.micros(), reason);
  }

  private Choice best(Algorithm algorithm, Operation operation, double bytes) {
    Recipe recipe = algorithm.recipe();
    Cost cost = recipe.cost(operation, layout);
    int parts = operation.partsInput() || operation.partsOutput() ? layout.size() : 1;
    double chunk = bytes / parts / recipe.chunksPerPart(operation, layout);
    double message = chunk * recipe.chunksPerSlot(operation, layout);
    List<Protocol> protocols = allowed(model.protocols(), settings.get(Variable.PROTO), operation);
    Choice best = new Choice(algorithm, Protocol.SIMPLE, 1, Double.POSITIVE_INFINITY, "");
    for (Protocol protocol : protocols.isEmpty() ? model.protocols() : protocols) {
      for (int wanted : model.channels()) {
        int channels = operation == Operation.BARRIER ? 1 : bounded(wanted, algorithm);
        double micros = model.micros(new CostModel.Load(cost, bytes, message, protocol, channels));
        if (micros < best.micros()) {
          best = new Choice(algorithm, protocol, channels, micros, "");
        }
      }
    }
    return best;
  }

  /** As in NCCL, the upper bound wins if the two conflict. */
  private int bounded(int channels, Algorithm algorithm) {
    int fewest = settings.get(Variable.MIN_NCHANNELS).orElse(1);
    int most = settings.get(Variable.MAX_NCHANNELS).orElse(Integer.MAX_VALUE);
    int within = Math.min(most, Math.max(fewest, channels));
    return algorithm == Algorithm.TREE ? Math.min(MOST_TREE_LANES, within) : within;
  }

  private static <E extends Enum<E>> List<E> allowed(
      List<E> candidates, Selection selection, Operation operation) {
    return candidates.stream()
        .filter(candidate -> selection.allows(operation.name(), candidate.name()))
        .toList();
  }
}
