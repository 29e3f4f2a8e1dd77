package org.dl4jdist.collectives.engine;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.stream.IntStream;
import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.Operation;
import org.jspecify.annotations.Nullable;

/** The calls that this rank has made on one communicator. One thread writes, and any may read. */
final class Ledger {
  private static final int REMEMBERED = 1 << 12;

  /** An account holds this many calls on either side of the one that was asked about. */
  private static final int CONTEXT = 16;

  private final int ranks;
  private final AtomicReferenceArray<Signature> recent = new AtomicReferenceArray<>(REMEMBERED);
  private final AtomicLong collectives = new AtomicLong();
  private final AtomicLongArray sends;
  private final AtomicLongArray receives;
  private long digest;

  Ledger(int ranks) {
    this.ranks = ranks;
    sends = new AtomicLongArray(ranks);
    receives = new AtomicLongArray(ranks);
  }

  Signature sign(Call collective) {
    long number = collectives.getPlain() + 1;
    Signature signature = Signature.of(collective, ranks, number, digest);
    digest = signature.digest();
    recent.setRelease(index(number), signature);
    collectives.setRelease(number);
    return signature;
  }

  void count(Call message) {
    (message.operation() == Operation.SEND ? sends : receives).incrementAndGet(message.peer());
  }

  long collectives() {
    return collectives.get();
  }

  @Nullable Signature last() {
    return recent.get(index(collectives()));
  }

  long sendsTo(int rank) {
    return sends.get(rank);
  }

  long receivesFrom(int rank) {
    return receives.get(rank);
  }

  /** Returns what there is to tell another rank that wonders about the given call. */
  Account account(long around) {
    long made = collectives();
    long centre = Math.min(around, made);
    List<Account.Entry> entries = new ArrayList<>();
    for (long n = Math.max(1, centre - CONTEXT); n <= Math.min(made, centre + CONTEXT); n++) {
      Signature signature = recent.get(index(n));
      if (signature.number() == n) {
        entries.add(new Account.Entry(n, signature.digest(), signature.describe()));
      }
    }
    return new Account(made, entries);
  }

  /**
   * Returns this rank's last word.
   *
   * @param abandoned whether it leaves with calls unfinished
   */
  Farewell farewell(boolean abandoned) {
    List<Farewell.Messages> messages =
        IntStream.range(0, ranks)
            .filter(rank -> sends.get(rank) + receives.get(rank) > 0)
            .mapToObj(rank -> new Farewell.Messages(rank, sends.get(rank), receives.get(rank)))
            .toList();
    return new Farewell(account(Long.MAX_VALUE), messages, abandoned);
  }

  private static int index(long number) {
    return (int) number & (REMEMBERED - 1);
  }
}
