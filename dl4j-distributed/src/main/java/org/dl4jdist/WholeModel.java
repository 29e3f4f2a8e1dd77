package org.dl4jdist;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.UUID;
import org.dl4jdist.group.ProcessGroup;
import org.dl4jdist.parallel.network.Network;
import org.dl4jdist.parallel.shard.Parameter;
import org.dl4jdist.parallel.shard.Peers;
import org.dl4jdist.parallel.shard.Shard;
import org.dl4jdist.parallel.shard.ShardData;
import org.dl4jdist.parallel.step.Session;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.dataset.api.preprocessor.Normalizer;

/** The model in one piece again, whatever the strategy. These are collectives. */
final class WholeModel {
  private WholeModel() {}

  /** Returns a copy of the network with all parameters and updater state, on every rank. */
  static <M> Network<M> gather(Network<M> network, Session session) {
    Network<M> copy = network.blankCopy();
    session.together(() -> fill(copy, network, session));
    return copy;
  }

  /**
   * Writes a stock file on rank 0. The file is whole or not there, and no other rank needs room for
   * it.
   */
  static void save(
      Network<?> network, Session session, Path file, @Nullable Normalizer<?> normalizer) {
    ProcessGroup world = session.setup().world();
    boolean live = session.weights().sharded() == Network.Sharded.NOTHING;
    Network<?> whole = live || world.rank() > 0 ? network : network.blankCopy();
    if (!live) {
      session.together(() -> fill(world.rank() == 0 ? whole : null, network, session));
    }
    List<IOException> failures = new ArrayList<>();
    world.onRankZero(
        () -> {
          try {
            write(whole, file.toAbsolutePath(), normalizer);
          } catch (IOException failure) {
            failures.add(failure);
          }
        });
    IOException own = failures.isEmpty() ? null : failures.get(0);
    String cause = world.broadcastString(own == null ? "" : own.toString(), 0);
    if (!cause.isEmpty()) {
      throw new UncheckedIOException(
          new IOException("Rank 0 could not save " + file + ": " + cause, own));
    }
  }

  /** Fills a copy; a rank that has none only contributes. */
  private static void fill(@Nullable Network<?> copy, Network<?> network, Session session) {
    List<Parameter> parameters = network.parameters();
    Peers peers = session.setup().world()::allReduce;
    for (int i = 0; i < parameters.size(); i++) {
      Parameter parameter = parameters.get(i);
      if (copy != null && session.weights().sharded() == Network.Sharded.NOTHING) {
        network.holdings().get(i).copyTo(copy.holdings().get(i));
        continue;
      }
      ShardData spare = copy == null ? ShardData.zeros(Shard.whole(parameter)) : null;
      for (int tensor = 0; tensor <= parameter.rule().stateSlots(); tensor++) {
        ShardData target =
            copy == null
                ? Objects.requireNonNull(spare)
                : copy.holdings().get(i).tensors().get(tensor);
        peers.gather(target, tensor, session.weights().holdings());
      }
      if (spare != null && parameter.length() > 0) {
        spare.vector().close();
      }
    }
  }

  private static void write(Network<?> network, Path file, @Nullable Normalizer<?> normalizer)
      throws IOException {
    if (Files.isDirectory(file)) {
      throw new IOException("It is a folder");
    }
    Files.createDirectories(file.getParent());
    Path partial = file.resolveSibling("." + file.getFileName() + "." + UUID.randomUUID());
    try {
      network.write(partial, normalizer);
      Files.move(partial, file, StandardCopyOption.ATOMIC_MOVE);
    } finally {
      Files.deleteIfExists(partial);
    }
  }
}
