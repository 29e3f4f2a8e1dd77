package org.dl4jdist.collectives.backend.mpi;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.CollectiveTimeoutException;
import org.dl4jdist.collectives.DistributedException;
import org.dl4jdist.collectives.ElementType;
import org.dl4jdist.collectives.RankFailedException;
import org.dl4jdist.collectives.backend.foreign.Poller;
import org.dl4jdist.collectives.settings.Settings;
import org.dl4jdist.collectives.settings.Variable;

/**
 * What a world and its subgroups share on one rank: the poller, and the notices by which a rank
 * that fails tells the others why. MPI_Abort would kill them before they could say so.
 */
final class MpiJob implements AutoCloseable {
  /** Small enough for every MPI to send before the receive is posted. */
  private static final int NOTICE_BYTES = 1024;

  private static final Duration NOTICE_TIME = Duration.ofSeconds(2);

  final MpiProcess process;
  final Poller poller;
  final int rank;
  final int size;

  /** The most bytes in one request. */
  final long maxBytes;

  private final Mpi mpi;
  private final Object notices;
  private final Buffer notice = Buffer.allocate(NOTICE_BYTES, ElementType.UINT8);
  private boolean told;

  MpiJob(MpiProcess process, Settings settings, long maxBytes) {
    this.process = process;
    this.mpi = process.mpi;
    this.maxBytes = maxBytes;
    Object world = mpi.get(Constant.COMM_WORLD);
    this.rank = mpi.callForInt("MPI_Comm_rank", world);
    this.size = mpi.callForInt("MPI_Comm_size", world);
    // Duplicating blocks with no deadline, so first see that all ranks have come.
    Duration limit = settings.get(Variable.JOIN_TIMEOUT).orElse(settings.timeout());
    if (!process.await(mpi.callForHandle("MPI_Ibarrier", world), limit)) {
      process.abandon(notice);
      throw new CollectiveTimeoutException(
          "Rank %d waited %d s for the other ranks to open a group"
              .formatted(rank, limit.toSeconds()));
    }
    this.notices = duplicate(world);
    this.poller = new Poller(rank, settings.timeout(), this::readNotice, this::sendNotice);
  }

  /** Returns a communicator with the same ranks, whose errors come back as values. */
  Object duplicate(Object communicator) {
    Object copy = mpi.callForHandle("MPI_Comm_dup", communicator);
    mpi.call("MPI_Comm_set_errhandler", copy, mpi.get(Constant.ERRORS_RETURN));
    return copy;
  }

  void free(Object communicator) {
    if (poller.failure().isEmpty()) {
      mpi.call("MPI_Comm_free", mpi.reference(communicator));
    }
  }

  private void readNotice() {
    int[] present = new int[1];
    byte[] status = new byte[Mpi.STATUS_BYTES];
    mpi.call("MPI_Iprobe", mpi.anySource(), 0, notices, present, status);
    if (present[0] != 0 && process.await(post("MPI_Irecv", mpi.anySource()), NOTICE_TIME)) {
      told = true;
      ByteBuffer view = notice.view();
      int failed = view.getInt();
      byte[] text = new byte[view.getInt()];
      view.get(text);
      throw new RankFailedException(failed, new String(text, UTF_8), null);
    }
  }

  private void sendNotice(DistributedException failure) {
    process.abandon(this);
    if (told) {
      return;
    }
    String message = String.valueOf(failure.getMessage());
    byte[] text =
        (message.startsWith("Rank") ? message : "Rank " + rank + ": " + message).getBytes(UTF_8);
    int length = Math.min(text.length, NOTICE_BYTES - 2 * Integer.BYTES);
    notice.view().putInt(rank).putInt(length).put(text, 0, length);
    try {
      List<Object> requests = new ArrayList<>();
      for (int peer = 0; peer < size; peer++) {
        if (peer != rank) {
          requests.add(post("MPI_Isend", peer));
        }
      }
      requests.forEach(request -> process.await(request, NOTICE_TIME));
    } catch (DistributedException e) {
      failure.addSuppressed(e);
    }
  }

  private Object post(String function, int peer) {
    return mpi.callForHandle(
        function,
        Requests.address(notice),
        NOTICE_BYTES,
        mpi.get(Constant.UINT8),
        peer,
        0,
        notices);
  }

  @Override
  public void close() {
    poller.close();
    free(notices);
  }
}
