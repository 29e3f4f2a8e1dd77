package org.dl4jdist.parallel.step;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.stream.Collectors;
import org.dl4jdist.group.ProcessGroup;
import org.dl4jdist.parallel.network.Network;
import org.dl4jdist.parallel.shard.Holding;
import org.dl4jdist.parallel.shard.Parameter;
import org.dl4jdist.parallel.shard.Shard;
import org.dl4jdist.parallel.shard.ShardData;
import org.dl4jdist.parallel.shard.Vectors;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** Starts every rank from rank 0's model. All methods are collectives of the world. */
public final class Startup {
  private static final int CONTEXT = 60;

  private Startup() {}

  /** The first place at which a rank's list is not rank 0's. */
  public record Difference(int rank, String first, String other) {}

  /**
   * Compares the ranks' lists of texts, by a digest unless they differ. All get the same answer.
   */
  public static Optional<Difference> firstDifference(ProcessGroup world, List<String> items) {
    String own =
        items.stream().map(item -> item.replace('\n', ' ') + "\n").collect(Collectors.joining())
            + "nothing more";
    List<String> digests =
        world.allGatherStrings(UUID.nameUUIDFromBytes(own.getBytes(UTF_8)).toString());
    for (int rank = 1; rank < world.size(); rank++) {
      if (!digests.get(rank).equals(digests.get(0))) {
        String[] first = world.broadcastString(own, 0).split("\n");
        String[] other = world.broadcastString(own, rank).split("\n");
        int line =
            Math.min(Arrays.mismatch(first, other), Math.min(first.length, other.length) - 1);
        return Optional.of(new Difference(rank, first[line], other[line]));
      }
    }
    return Optional.empty();
  }

  /**
   * Checks that all ranks give the same named texts, in the same order.
   *
   * @throws IllegalArgumentException on every rank, with the first that differs
   */
  public static void requireSame(ProcessGroup world, Map<String, String> description) {
    List<String> lines = new ArrayList<>();
    description.forEach((name, text) -> lines.add(name + "\t" + text));
    Difference difference = firstDifference(world, lines).orElse(null);
    if (difference != null) {
      String name =
          (difference.first.contains("\t") ? difference.first : difference.other).split("\t")[0];
      int at =
          Math.max(
              0, Arrays.mismatch(difference.first.toCharArray(), difference.other.toCharArray()));
      throw new IllegalArgumentException(
          String.format(
              "Ranks 0 and %d wrapped different things. They first differ in %s: rank 0 has \"%s\""
                  + " where rank %d has \"%s\". Give every rank the same network and strategy.",
              difference.rank,
              name,
              around(difference.first, at),
              difference.rank,
              around(difference.other, at)));
    }
  }

  private static String around(String line, int at) {
    int from = Math.max(0, at - CONTEXT);
    return line.substring(from, Math.min(line.length(), at + CONTEXT)).replace('\t', ' ');
  }

  /** Gives the network rank 0's counters, and returns rank 0's seed. */
  public static long adoptCounters(Network<?> network, ProcessGroup world) {
    long[] facts =
        fromRankZero(world, network.rules().seed(), network.iteration(), network.epoch());
    network.setCounters((int) facts[1], (int) facts[2]);
    return facts[0];
  }

  /**
   * Fills this rank's holdings from rank 0's network; or, if that was never initialised, with what
   * {@code init()} would give. At most one unit's parameters are whole at a time.
   */
  public static void fill(Setup setup, List<Holding> holdings) {
    Network<?> network = setup.network();
    ProcessGroup world = setup.world();
    Map<String, List<Holding>> byName =
        holdings.stream().collect(Collectors.groupingBy(holding -> holding.shard().name()));
    long[] has =
        fromRankZero(world, network.isInitialized() ? 1 : 0, network.hasUpdaterState() ? 1 : 0);
    if (has[0] == 0) {
      network.initialValues(setup.seed(), whole -> copy(whole, 0, byName));
      return;
    }
    List<Parameter> parameters = network.parameters();
    long longest = parameters.stream().mapToLong(Parameter::length).max().orElse(0);
    INDArray inbox = Vectors.zeros(network.rules().type(), world.rank() == 0 ? 0 : longest);
    long start = 0;
    for (int i = 0; i < parameters.size(); i++) {
      Parameter parameter = parameters.get(i);
      int tensors = 1 + (has[1] == 0 ? 0 : parameter.rule().stateSlots());
      for (int tensor = 0; tensor < tensors && parameter.length() > 0; tensor++) {
        INDArray vector;
        if (world.rank() != 0) {
          vector = Vectors.range(inbox, 0, parameter.length());
        } else if (tensor == 0) {
          vector = Vectors.range(network.flatParameters(), start, start + parameter.length());
        } else {
          vector = network.holdings().get(i).state().get(tensor - 1);
        }
        world.broadcast(vector, 0);
        copy(new ShardData(Shard.whole(parameter), vector), tensor, byName);
      }
      start += parameter.length();
    }
    if (!inbox.isEmpty()) {
      inbox.close();
    }
  }

  private static void copy(ShardData whole, int tensor, Map<String, List<Holding>> byName) {
    for (Holding holding : byName.getOrDefault(whole.shard().name(), List.of())) {
      whole.copyTo(holding.tensors().get(tensor));
    }
  }

  /** Gives this thread's ND4J generator the state of rank 0's. */
  public static void adoptRandom(ProcessGroup world) {
    var random = Nd4j.getRandom();
    long[] state = fromRankZero(world, random.getSeed(), random.rootState(), random.nodeState());
    random.setSeed(state[0]);
    random.setStates(state[1], state[2]);
  }

  private static long[] fromRankZero(ProcessGroup world, long... values) {
    ByteBuffer bytes = ByteBuffer.allocate(values.length * Long.BYTES);
    bytes.asLongBuffer().put(values);
    long[] adopted = new long[values.length];
    ByteBuffer.wrap(world.broadcastBytes(bytes.array(), 0)).asLongBuffer().get(adopted);
    return adopted;
  }
}
