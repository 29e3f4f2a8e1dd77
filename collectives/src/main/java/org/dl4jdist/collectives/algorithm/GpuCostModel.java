package org.dl4jdist.collectives.algorithm;

import java.util.List;
import java.util.stream.IntStream;
import org.dl4jdist.collectives.algorithm.Cost.Flow;

/**
 * Calls on GPUs. Channels are thread blocks that work at once, so the slowest link sets the pace.
 * The constants follow published figures for NCCL, not measurements of this library's kernel.
 */
final class GpuCostModel implements CostModel {
  /**
   * What the slowest node's links allow, in GB/s.
   *
   * @param rings how many rings run at once without sharing a link
   * @param ring the bandwidth of each
   * @param pairs what one GPU can send while all send to all in their node
   * @param network what one node can send while each GPU uses its nearest NIC
   */
  record Links(int rings, double ring, double pairs, double network, boolean nvlink) {
    Links weaker(Links other) {
      Links slower = rings * ring <= other.rings * other.ring ? this : other;
      return new Links(
          slower.rings,
          slower.ring,
          Math.min(pairs, other.pairs),
          Math.min(network, other.network),
          nvlink && other.nvlink);
    }
  }

  /**
   * A protocol's figures.
   *
   * @param nvlink microseconds for a hop over NVLink; likewise {@code pci} and {@code network}
   * @param block the GB/s that one thread block moves
   * @param payload the share of a link's bytes that are data
   */
  private record Speeds(double nvlink, double pci, double network, double block, double payload) {}

  private static final Speeds SIMPLE = new Speeds(3.4, 5.7, 14, 24, 1);
  private static final Speeds LL = new Speeds(0.6, 1, 3.5, 4, 0.5);
  private static final double LAUNCH_MICROS = 6.5;
  private static final double MESSAGE_MICROS = 0.15;

  /** Each block takes a multiprocessor from the model, so an idle one should lose a tie. */
  private static final double CHANNEL_MICROS = 0.05;

  /** Flows between arbitrary pairs collide in switches and queue at their receivers. */
  private static final double PAIRS_EFFICIENCY = 0.85;

  private static final int MOST_CHANNELS = 32;
  private static final double BYTES_PER_MICRO_IN_GB_PER_S = 1_000;

  private final Links links;
  private final int mostPerNode;
  private final double slotBytes;

  GpuCostModel(Links links, int mostPerNode, double slotBytes) {
    this.links = links;
    this.mostPerNode = mostPerNode;
    this.slotBytes = slotBytes;
  }

  @Override
  public List<Protocol> protocols() {
    return List.of(Protocol.SIMPLE, Protocol.LL);
  }

  @Override
  public List<Integer> channels() {
    return IntStream.of(1, 2, 4, 8, 16, links.rings, 2 * links.rings)
        .filter(channels -> channels <= MOST_CHANNELS)
        .sorted()
        .distinct()
        .boxed()
        .toList();
  }

  @Override
  public double micros(Load load) {
    Cost cost = load.cost();
    Speeds speeds = load.protocol() == Protocol.LL ? LL : SIMPLE;
    int channels = load.channels();
    int channelsPerRing = (channels + links.rings - 1) / links.rings;
    double onRings = links.ring * channels / channelsPerRing;
    boolean followsRings = cost.flow() == Flow.RING || cost.flow() == Flow.PIPELINE;
    double local = followsRings ? onRings : links.pairs * PAIRS_EFFICIENCY;
    double network = followsRings ? onRings : links.network * PAIRS_EFFICIENCY;
    double insideNode = mostPerNode == 1 ? 0 : cost.sent() / local;
    double perGigabyte =
        Math.max(
            Math.max(insideNode, cost.crossing() / network) / speeds.payload,
            cost.sent() / (channels * speeds.block));
    double hop = links.nvlink ? speeds.nvlink : speeds.pci;
    double oneChannel = Math.min(speeds.block, local * speeds.payload / channels);
    return LAUNCH_MICROS
        + channels * CHANNEL_MICROS
        + cost.messages() * MESSAGE_MICROS
        + cost.latency().local() * hop
        + cost.latency().network() * speeds.network
        + load.fill(slotBytes, oneChannel * BYTES_PER_MICRO_IN_GB_PER_S)
        + load.bytes() * perGigabyte / BYTES_PER_MICRO_IN_GB_PER_S;
  }
}
