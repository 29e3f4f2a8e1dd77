package org.dl4jdist.parallel.input;

import java.lang.ref.Reference;
import java.nio.LongBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.CallMismatchException;
import org.dl4jdist.collectives.Communicator;
import org.dl4jdist.collectives.DistributedException;
import org.dl4jdist.collectives.ElementType;
import org.dl4jdist.group.DeviceMesh;
import org.dl4jdist.group.ProcessGroup;
import org.dl4jdist.parallel.input.BatchRules.Purpose;
import org.dl4jdist.parallel.network.Batch;
import org.dl4jdist.parallel.network.Pass;
import org.jspecify.annotations.Nullable;

/**
 * Gives each rank its share of the next batch, after the one small exchange that opens a step. From
 * that exchange all ranks learn the same things, so they all go on, all stop or all throw; and when
 * they throw, the group is still usable.
 */
public final class Dealer {
  private static final int TAG = 0x6465616c;

  private final ProcessGroup world;
  private final int[] dataRanks;
  private final int[] replicas;
  private final int shares;
  private final BatchRules rules;
  private final Buffer headers;

  /**
   * What a rank says besides its batch.
   *
   * @param flags requests that one rank may make for all
   * @param checksum of what must be equal on all data ranks, or 0 on all of them
   */
  public record Report(int iteration, long flags, long checksum) {}

  /**
   * What the exchange has settled.
   *
   * @param known the whole batch if this rank has it, and else its share
   * @param examples over all ranks; 0 if there are no more batches
   * @param timeSteps the length of the longest time series
   * @param flags those that any rank has set
   */
  public record Deal(Batch share, Batch known, long examples, long timeSteps, long flags) {}

  /** One rank's part of the exchange. */
  private record Header(
      long state, long examples, long timeSteps, long hash, long call, long flags, long checksum) {
    static final int LONGS = 7;
    static final long ENDED = 0;
    static final long BATCH = 1;
    static final long FAILED = 2;
  }

  /**
   * Creates a dealer.
   *
   * @param dataAxis the mesh's axis along which the ranks' examples differ
   */
  public Dealer(DeviceMesh mesh, String dataAxis, BatchRules rules) {
    this.world = mesh.parent();
    this.rules = rules;
    shares = mesh.size(dataAxis);
    dataRanks = IntStream.range(0, world.size()).map(r -> mesh.coordinate(dataAxis, r)).toArray();
    replicas = IntStream.range(0, world.size()).map(r -> firstReplica(mesh, dataAxis, r)).toArray();
    headers = Buffer.allocate((long) world.size() * Header.LONGS, ElementType.INT64);
  }

  private static int firstReplica(DeviceMesh mesh, String dataAxis, int rank) {
    return mesh.rankAt(
        mesh.axes().stream()
            .mapToInt(a -> a.equals(dataAxis) ? 0 : mesh.coordinate(a, rank))
            .toArray());
  }

  /** Reads a batch, opens the step, and returns this rank's share. This is a collective. */
  public Deal next(
      Supplier<@Nullable Batch> source, Sharing sharing, Purpose purpose, Report report) {
    Batch batch = null;
    RuntimeException failure = null;
    try {
      batch =
          sharing != Sharing.RANK_ZERO || world.rank() == 0 ? read(source, sharing, purpose) : null;
    } catch (RuntimeException e) {
      failure = e;
    }
    Batch own = batch == null ? Batch.EMPTY : batch;
    boolean compared = sharing == Sharing.LOCAL ? shares < world.size() : sharing == Sharing.SAME;
    List<Header> all =
        exchange(
            new Header(
                failure != null ? Header.FAILED : batch == null ? Header.ENDED : Header.BATCH,
                own.examples(),
                own.timeSteps(),
                compared && world.size() > 1 ? Fingerprint.of(own) : 0,
                Pass.mix(report.iteration, purpose.ordinal() * 4L + sharing.ordinal()),
                report.flags,
                report.checksum));
    shareFailure(all, failure);
    requireAgreement(all, sharing, purpose, report);
    long flags = all.stream().mapToLong(Header::flags).reduce(0, (a, b) -> a | b);
    long timeSteps = all.stream().mapToLong(Header::timeSteps).max().orElse(0);
    if (sharing == Sharing.LOCAL) {
      long examples = all.stream().mapToLong(Header::examples).sum() / (world.size() / shares);
      return new Deal(own, own, examples, timeSteps, flags);
    }
    long examples = all.get(0).examples;
    Batch share = own.part(dataRanks[world.rank()], shares);
    if (sharing == Sharing.RANK_ZERO && examples > 0) {
      share = world.rank() == 0 ? dealOut(own, share) : receive();
    }
    return new Deal(share, own.isEmpty() ? share : own, examples, timeSteps, flags);
  }

  private @Nullable Batch read(Supplier<@Nullable Batch> source, Sharing sharing, Purpose purpose) {
    Batch batch = source.get();
    // A rank's own empty batches are passed over, so that no examples anywhere means the end.
    while (batch != null && batch.isEmpty() && sharing == Sharing.LOCAL) {
      batch = source.get();
    }
    if (batch != null) {
      if (batch.isEmpty()) {
        throw new IllegalArgumentException("The batch has no examples");
      }
      rules.check(batch, purpose);
    }
    return batch;
  }

  private List<Header> exchange(Header own) {
    Buffer mine = headers.slice((long) world.rank() * Header.LONGS, Header.LONGS);
    long[] values = {
      own.state, own.examples, own.timeSteps, own.hash, own.call, own.flags, own.checksum
    };
    mine.view().asLongBuffer().put(values);
    world.communicator().run(Call.allGather(headers, mine));
    LongBuffer in = headers.view().asLongBuffer();
    List<Header> all = new ArrayList<>();
    while (in.hasRemaining()) {
      all.add(new Header(in.get(), in.get(), in.get(), in.get(), in.get(), in.get(), in.get()));
    }
    return all;
  }

  private void shareFailure(List<Header> all, @Nullable RuntimeException own) {
    for (int rank = 0; rank < all.size(); rank++) {
      if (all.get(rank).state == Header.FAILED) {
        String cause = world.broadcastString(String.valueOf(own), rank);
        throw own != null
            ? own
            : new DistributedException("The data of rank " + rank + " failed: " + cause);
      }
    }
  }

  private void requireAgreement(List<Header> all, Sharing sharing, Purpose purpose, Report report) {
    String method = purpose.name().toLowerCase(Locale.ROOT);
    for (int rank = 1; rank < all.size(); rank++) {
      Header header = all.get(rank);
      if (header.call != all.get(0).call) {
        throw new CallMismatchException(
            String.format(
                "Ranks 0 and %d are not in the same call at the same iteration (rank %d is in %s at"
                    + " iteration %d). Call the model's methods in one order on all ranks, and the"
                    + " network's own fit on none.",
                rank, world.rank(), method, report.iteration));
      }
      if (header.checksum != all.get(replicas[rank]).checksum) {
        throw new DistributedException(
            String.format(
                "The parameters of rank %d have drifted apart from those of rank %d by iteration %d."
                    + " Code that changes parameters or learning rates, a listener included, must do"
                    + " the same on every rank.",
                rank, replicas[rank], report.iteration));
      }
      int peer = sharing == Sharing.SAME ? 0 : firstWithShare(dataRanks[rank]);
      if (sharing != Sharing.RANK_ZERO && !sameBatch(header, all.get(peer))) {
        throw new DistributedException(
            mismatch(method, sharing, peer, all.get(peer), rank, header));
      }
    }
  }

  private int firstWithShare(int dataRank) {
    return IntStream.range(0, dataRanks.length)
        .filter(r -> dataRanks[r] == dataRank)
        .min()
        .orElseThrow();
  }

  private static boolean sameBatch(Header first, Header second) {
    return first.state == second.state
        && first.examples == second.examples
        && first.hash == second.hash;
  }

  private static String mismatch(
      String method, Sharing sharing, int a, Header first, int b, Header second) {
    String advice =
        sharing == Sharing.LOCAL
            ? "They are tensor or pipeline peers, so they need the same share: choose shares by"
                + " model.dataRank(), not by rank."
            : "It needs the same batches on every rank: seed any shuffle and sort any files, or add"
                + " data=rank0 to the strategy so that rank 0 alone reads. If the ranks are meant"
                + " to have different examples, use fitLocal.";
    return String.format(
        "%s got different data on rank %d (%s) and rank %d (%s). %s",
        method, a, describe(first), b, describe(second), advice);
  }

  private static String describe(Header header) {
    return header.state == Header.ENDED
        ? "no more batches"
        : String.format("%d examples, hash %08x", header.examples, (int) header.hash);
  }

  private Batch dealOut(Batch whole, Batch ownShare) {
    Communicator communicator = world.communicator();
    List<Call> sends = new ArrayList<>();
    for (int rank = 1; rank < world.size(); rank++) {
      byte[] bytes = BatchCodec.encode(whole.part(dataRanks[rank], shares));
      Buffer length = Buffer.allocate(1, ElementType.INT32);
      length.view().putInt(bytes.length);
      Buffer body = Buffer.allocate(bytes.length, ElementType.UINT8);
      body.view().put(bytes);
      sends.add(Call.send(length, rank, TAG));
      sends.add(Call.send(body, rank, TAG));
    }
    if (!sends.isEmpty()) {
      communicator.submitAll(sends).await();
    }
    return ownShare;
  }

  private Batch receive() {
    Buffer length = Buffer.allocate(1, ElementType.INT32);
    world.communicator().run(Call.receive(length, 0, TAG));
    byte[] bytes = new byte[length.view().getInt()];
    Buffer body = Buffer.allocate(bytes.length, ElementType.UINT8);
    world.communicator().run(Call.receive(body, 0, TAG));
    body.view().get(bytes);
    Reference.reachabilityFence(length);
    Reference.reachabilityFence(body);
    return BatchCodec.decode(bytes);
  }
}
