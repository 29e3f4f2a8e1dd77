package org.dl4jdist.collectives.algorithm;

import java.util.List;
import org.dl4jdist.collectives.algorithm.Cost.Flow;
import org.dl4jdist.collectives.algorithm.Cost.Latency;

/**
 * Calls on host memory. One thread sends, receives and reduces, so those times add up; only the
 * wire between machines works alongside it.
 */
final class HostCostModel implements CostModel {
  /**
   * A kind of connection.
   *
   * @param latency microseconds from one end to the other
   * @param overhead microseconds of the thread's time to send one slot and receive one
   * @param bytesPerMicro how fast the thread moves data into it and out of it
   */
  private record Link(double latency, double overhead, double bytesPerMicro) {}

  private static final Link SHARED_MEMORY = new Link(0.2, 0.1, 30_000);
  private static final Link LOOPBACK = new Link(5, 6, 2_500);
  private static final Link ETHERNET = new Link(25, 6, 2_500);

  /** 25 Gbit/s, which the ranks of a node share. */
  private static final double WIRE_BYTES_PER_MICRO = 3_000;

  /** One pass over a tile that is in cache. */
  private static final double PASS_BYTES_PER_MICRO = 60_000;

  /** With more messages a round to different peers, their slots no longer stay in cache. */
  private static final int MESSAGES_IN_CACHE = 16;

  private static final double CROWDED_SLOWDOWN = 1.5;

  private final Link local;
  private final boolean severalNodes;
  private final double slotBytes;

  HostCostModel(boolean sharedMemory, boolean severalNodes, double slotBytes) {
    this.local = sharedMemory ? SHARED_MEMORY : LOOPBACK;
    this.severalNodes = severalNodes;
    this.slotBytes = slotBytes;
  }

  @Override
  public List<Protocol> protocols() {
    return List.of(Protocol.SIMPLE);
  }

  /** A second channel only helps by giving the thread work while the first waits for the wire. */
  @Override
  public List<Integer> channels() {
    return severalNodes ? List.of(1, 2) : List.of(1);
  }

  @Override
  public double micros(Load load) {
    Cost cost = load.cost();
    Latency latency = cost.latency();
    double remote = latency.network() / latency.hops();
    double overhead = remote * ETHERNET.overhead + (1 - remote) * local.overhead;
    double perByte = remote / ETHERNET.bytesPerMicro + (1 - remote) / local.bytesPerMicro;
    boolean crowded = cost.flow() == Flow.PAIRS && cost.messages() > MESSAGES_IN_CACHE;
    double rounds = load.rounds(slotBytes);
    double thread =
        cost.messages() * rounds * load.channels() * overhead
            + cost.sent() * load.bytes() * perByte * (crowded ? CROWDED_SLOWDOWN : 1)
            + cost.passes() * load.bytes() / PASS_BYTES_PER_MICRO;
    double wire = cost.crossing() * load.bytes() / WIRE_BYTES_PER_MICRO;
    double waiting = latency.local() * local.latency + latency.network() * ETHERNET.latency;
    // A pipeline's hops each pay the overhead too; elsewhere those are the busiest rank's messages.
    double idle = load.isPipelined() ? waiting + (latency.hops() - 1) * overhead : waiting * rounds;
    return idle + load.fill(slotBytes, 1 / perByte) + Math.max(thread, wire);
  }
}
