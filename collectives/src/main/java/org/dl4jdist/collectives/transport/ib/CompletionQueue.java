package org.dl4jdist.collectives.transport.ib;

import java.io.IOException;
import org.dl4jdist.collectives.transport.DeclinedException;

/** Where the queue pairs of one end of a connection report. */
final class CompletionQueue {
  private static final int BATCH = 16;

  /** Takes successful completions. */
  interface Listener {
    void completed(int opcode, long id, int immediate) throws IOException;
  }

  final long handle;
  private final Hca hca;
  private final long batch;
  private final InlineVerb poll;
  private final InlineVerb notify;

  /** The channel's count of events when this queue was armed; any later event may have been its. */
  private long armedAt = -1;

  CompletionQueue(Hca hca, Resources owner, int entries) throws DeclinedException {
    this.hca = hca;
    batch = owner.allocate((BATCH + 2) * Abi.SIZEOF_IBV_WC).address();
    long frame = batch + BATCH * Abi.SIZEOF_IBV_WC;
    poll = new InlineVerb(hca.context, Field.CONTEXT_POLL_CQ, frame);
    notify = new InlineVerb(hca.context, Field.CONTEXT_REQ_NOTIFY_CQ, frame);
    long created = hca.verbs.ibv_create_cq(hca.context, entries, 0, hca.channel.handle, 0);
    handle = hca.own(owner, created, "create a completion queue", hca.verbs::ibv_destroy_cq);
  }

  /**
   * Hands over all completions, and returns whether there were any.
   *
   * @throws IOException at the first one that failed
   */
  boolean drain(Listener listener) throws IOException {
    boolean any = false;
    int count = BATCH;
    while (count == BATCH) {
      count = poll.call(handle, BATCH, batch);
      if (count < 0) {
        throw new IOException("the completion queue could not be polled");
      }
      for (int i = 0; i < count; i++) {
        deliver(batch + (long) i * Abi.SIZEOF_IBV_WC, listener);
      }
      any |= count > 0;
    }
    return any;
  }

  private void deliver(long completion, Listener listener) throws IOException {
    int status = (int) Field.WC_STATUS.get(completion);
    if (status != Abi.IBV_WC_SUCCESS) {
      throw new IOException(
          "a transfer completed with '%s' (status %d, vendor error %d)"
              .formatted(
                  hca.verbs.ibv_wc_status_str(status),
                  status,
                  Field.WC_VENDOR_ERR.get(completion)));
    }
    listener.completed(
        (int) Field.WC_OPCODE.get(completion),
        Field.WC_WR_ID.get(completion),
        (int) Field.WC_IMM_DATA.get(completion));
  }

  /** Asks for an event at the next completion, and returns false if that was asked already. */
  boolean arm() throws IOException {
    long events = hca.channel.events();
    if (armedAt == events) {
      return false;
    }
    armedAt = events;
    int error = notify.call(handle, 0, 0);
    if (error != 0) {
      throw new IOException("the completion queue could not be armed: " + hca.describe(error));
    }
    return true;
  }
}
