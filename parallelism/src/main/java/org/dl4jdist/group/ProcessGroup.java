package org.dl4jdist.group;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import org.dl4jdist.collectives.ByteCollectives;
import org.dl4jdist.collectives.CallMismatchException;
import org.dl4jdist.collectives.Communicator;
import org.dl4jdist.collectives.backend.Backend;
import org.dl4jdist.collectives.settings.Settings;

/**
 * One rank's handle on a group of ranks, as in {@code torch.distributed}. The operations on arrays
 * are described in {@link ArrayCollectives}.
 *
 * <pre>{@code
 * try (ProcessGroup world = ProcessGroup.init()) {
 *   INDArray x = Nd4j.ones(1024);
 *   world.allReduce(x);
 * }
 * }</pre>
 *
 * <p>All ranks make the same collective calls in the same order. Once a rank has failed, every call
 * on the world and on the groups split from it throws the same cause.
 */
public final class ProcessGroup extends ArrayCollectives implements AutoCloseable {
  private final Communicator communicator;
  private final Settings settings;
  private final SoloWork solo;
  private final int worldRank;

  /** Code that some of the ranks run, such as a save or a download. */
  @FunctionalInterface
  public interface Task {
    /** Does the work. It must not call a collective. */
    void run() throws IOException;
  }

  private ProcessGroup(
      Communicator communicator,
      Settings settings,
      ArrayMemory memory,
      SoloWork solo,
      int worldRank) {
    super(memory);
    this.communicator = communicator;
    this.settings = settings;
    this.solo = solo;
    this.worldRank = worldRank;
  }

  /**
   * Joins the job that this process was started in, by whichever launcher, and waits for all its
   * ranks. With no launcher this is a group of one.
   */
  public static ProcessGroup init() {
    return builder().build();
  }

  /** Returns a builder that starts from this process's environment. */
  public static Builder builder() {
    return new Builder();
  }

  /** Takes over a communicator that was opened with the given settings. */
  public static ProcessGroup of(Communicator world, Settings settings) {
    try {
      return of(world, settings, CudaMemory.orHost(world.localRank(), settings));
    } catch (RuntimeException | Error e) {
      world.abort(e);
      world.close();
      throw e;
    }
  }

  /** As {@link #of(Communicator, Settings)}. This is internal, and may change in any release. */
  public static ProcessGroup of(Communicator world, Settings settings, ArrayMemory memory) {
    return new ProcessGroup(world, settings, memory, new SoloWork(), world.rank());
  }

  /** Returns this rank's number, from 0 to {@code size() - 1}. */
  public int rank() {
    return communicator.rank();
  }

  /** Returns the number of ranks. */
  public int size() {
    return communicator.size();
  }

  /** Returns this rank's number in the group of all ranks, from which this one may be split. */
  public int worldRank() {
    return worldRank;
  }

  /** Returns this rank's number among the job's ranks on its node. */
  public int localRank() {
    return communicator.localRank();
  }

  /** Returns a number that two ranks share exactly if they are on the same node. */
  public int nodeOf(int rank) {
    return communicator.nodeOf(rank);
  }

  /** Returns the settings that this rank joined the job with. */
  public Settings settings() {
    return settings;
  }

  @Override
  public Communicator communicator() {
    solo.refuseCollective(worldRank);
    return communicator;
  }

  /** Returns how many bytes of data this rank has sent, through any of the job's groups. */
  public long bytesSent() {
    return communicator.bytesSent();
  }

  /** Returns the root's bytes on every rank. What the others pass is ignored. */
  public byte[] broadcastBytes(byte[] bytes, int root) {
    return ByteCollectives.broadcast(communicator(), bytes, root);
  }

  /** Returns the root's text on every rank. What the others pass is ignored. */
  public String broadcastString(String text, int root) {
    return new String(broadcastBytes(text.getBytes(UTF_8), root), UTF_8);
  }

  /** Returns every rank's bytes, which may differ in length, in rank order. */
  public List<byte[]> allGatherBytes(byte[] bytes) {
    return ByteCollectives.allGather(communicator(), bytes);
  }

  /** Returns every rank's text, in rank order. */
  public List<String> allGatherStrings(String text) {
    return allGatherBytes(text.getBytes(UTF_8)).stream()
        .map(bytes -> new String(bytes, UTF_8))
        .toList();
  }

  /**
   * Divides the ranks into new groups, and returns this rank's. All ranks call this.
   *
   * @param color ranks that pass the same number form a group
   * @param key orders the ranks of a group; ties keep their present order
   */
  public ProcessGroup split(int color, int key) {
    return new ProcessGroup(communicator().split(color, key), settings, memory(), solo, worldRank);
  }

  /**
   * Makes a group of the given ranks, numbered in the order given. All ranks call this with the
   * same list, and those that are not in it get nothing.
   */
  public Optional<ProcessGroup> newGroup(int... ranks) {
    List<Integer> members = Arrays.stream(ranks).boxed().toList();
    if (members.isEmpty()
        || members.stream().distinct().filter(rank -> rank >= 0 && rank < size()).count()
            < members.size()) {
      throw new IllegalArgumentException(
          "A group needs distinct ranks from 0 to " + (size() - 1) + ", not " + members);
    }
    List<String> lists = allGatherStrings(members.toString());
    for (int rank = 1; rank < size(); rank++) {
      if (!lists.get(rank).equals(lists.get(0))) {
        throw new CallMismatchException(
            "The ranks disagree on a new group: rank 0 passed %s and rank %d passed %s"
                .formatted(lists.get(0), rank, lists.get(rank)));
      }
    }
    int position = members.indexOf(rank());
    ProcessGroup group = split(position < 0 ? 1 : 0, position);
    if (position < 0) {
      group.close();
      return Optional.empty();
    }
    return Optional.of(group);
  }

  /**
   * Runs a task on rank 0 alone. The others wait as long as that rank lives, whatever the timeout.
   * If the task throws, rank 0 throws that (an {@link IOException} as {@link
   * java.io.UncheckedIOException}), the others throw a {@link
   * org.dl4jdist.collectives.RankFailedException} that quotes it, and the group stays usable.
   */
  public void onRankZero(Task task) {
    solo.takeTurn(communicator(), worldRank, rank() == 0, "a task of onRankZero", task);
  }

  /**
   * Runs a task on the first rank of each node, and then on the others, which find what it has
   * downloaded or unpacked. Waiting and failures are as for {@link #onRankZero}.
   */
  public void localRankZeroFirst(Task task) {
    boolean first = IntStream.range(0, rank()).noneMatch(other -> nodeOf(other) == nodeOf(rank()));
    String what = "a task of localRankZeroFirst";
    solo.takeTurn(communicator(), worldRank, first, what, task);
    solo.takeTurn(communicator(), worldRank, !first, what, task);
  }

  /**
   * Runs code that the other ranks do not, and does not wait for them. A collective called from it
   * throws at once, where it would otherwise wait until the timeout.
   *
   * @param what names the code in that exception, such as "a listener"
   */
  public void runAlone(String what, Runnable code) {
    solo.run(what, code);
  }

  /** Fails the whole job: every rank's calls throw, naming this rank and the cause. */
  public void abort(Throwable cause) {
    communicator.abort(cause);
  }

  /** Waits for this rank's calls and leaves the group. Closing the world closes every group. */
  @Override
  public void close() {
    communicator.close();
  }

  @Override
  public String toString() {
    return "ProcessGroup[rank " + rank() + " of " + size() + "]";
  }

  /** Joins a job with settings from code. Each of them takes the place of a variable. */
  public static final class Builder {
    private final Settings.Builder settings = Settings.builder().environment(System.getenv());

    private Builder() {}

    /** Sets this process's rank, as {@code RANK} does. */
    public Builder rank(int rank) {
      settings.rank(rank);
      return this;
    }

    /** Sets the number of ranks, as {@code WORLD_SIZE} does. */
    public Builder size(int size) {
      settings.size(size);
      return this;
    }

    /**
     * Sets where rank 0 waits for the others, as {@code MASTER_ADDR} and {@code MASTER_PORT} do.
     */
    public Builder master(String host, int port) {
      settings.master(host, port);
      return this;
    }

    /** Makes the ranks meet through a file that all of them can see. */
    public Builder rendezvousFile(Path file) {
      settings.rendezvousFile(file);
      return this;
    }

    /** Sets how long a call waits for other ranks, as {@code DL4J_DIST_TIMEOUT} does. */
    public Builder timeout(Duration timeout) {
      settings.timeout(timeout);
      return this;
    }

    /** Sets the job's secret, as {@code DL4J_DIST_TOKEN} does. */
    public Builder token(String token) {
      settings.token(token);
      return this;
    }

    /** Chooses {@code engine}, {@code mpi}, {@code nccl} or another backend on the class path. */
    public Builder backend(String name) {
      settings.backend(name);
      return this;
    }

    /** Sets any variable, such as {@code NCCL_ALGO}. */
    public Builder set(String variable, String value) {
      settings.set(variable, value);
      return this;
    }

    /** Sets several variables. */
    public Builder setAll(Map<String, String> variables) {
      settings.environment(variables);
      return this;
    }

    /**
     * Joins the job and waits for all its ranks.
     *
     * @throws IllegalArgumentException if a setting is not valid; the message says what would be
     */
    public ProcessGroup build() {
      Settings built = settings.build();
      return of(Backend.connect(built), built);
    }
  }
}
