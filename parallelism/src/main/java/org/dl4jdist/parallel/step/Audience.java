package org.dl4jdist.parallel.step;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.deeplearning4j.optimize.api.TrainingListener;
import org.dl4jdist.group.ProcessGroup;
import org.dl4jdist.parallel.network.Activation;
import org.dl4jdist.parallel.network.Listeners;

/**
 * Who hears of training on this rank: the network's listeners on rank 0, and those for all ranks.
 */
final class Audience {
  private final ProcessGroup world;
  private final Weights weights;
  private final List<TrainingListener> onAllRanks = new ArrayList<>();
  private final Listeners own;
  private final Listeners everywhere;

  Audience(Setup setup, Weights weights) {
    this.world = setup.world();
    this.weights = weights;
    own = setup.network().listeners();
    everywhere = setup.network().listeners(onAllRanks);
  }

  Collection<TrainingListener> onAllRanks() {
    return onAllRanks;
  }

  private boolean ownFire() {
    return world.rank() == 0 && !own.isEmpty();
  }

  void requireUsable() {
    own.requireUsable(weights.sharded());
    everywhere.requireUsable(weights.sharded());
  }

  boolean wantsToStop() {
    return ownFire() && own.wantsToStop();
  }

  boolean readsGradients() {
    return (ownFire() && own.readGradients()) || everywhere.readGradients();
  }

  void forwardDone(int micro, Map<String, Activation> edges) {
    if (micro == 0 && !edges.isEmpty()) {
      tell(listeners -> listeners.forwardDone(edges));
    }
  }

  void tell(Consumer<Listeners> event) {
    if (ownFire()) {
      world.runAlone("a listener, which fires on rank 0 alone", () -> event.accept(own));
    }
    if (!everywhere.isEmpty()) {
      event.accept(everywhere);
    }
  }
}
