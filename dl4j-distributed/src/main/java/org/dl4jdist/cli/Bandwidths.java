package org.dl4jdist.cli;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;
import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.ByteCollectives;
import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.Communicator;
import org.dl4jdist.collectives.ElementType;
import org.dl4jdist.collectives.wire.Decoder;
import org.dl4jdist.collectives.wire.Encoder;

/** The measured bandwidth between each pair of ranks, and which pairs fall short of the rest. */
record Bandwidths(int ranks, List<Pair> pairs) {
  private static final long BYTES = 4 << 20;
  private static final int ROUND_TRIPS = 8;
  private static final int MAX_TABLE_RANKS = 16;

  record Pair(int low, int high, boolean sameNode, long bytesPerSecond) {}

  /** A collective. Each round pairs every rank with one other, so n ranks take n rounds. */
  static Bandwidths measure(Communicator world) {
    Buffer buffer = Buffer.allocate(BYTES, ElementType.UINT8);
    int size = world.size();
    long[] own = new long[size];
    for (int round = 0; round < size; round++) {
      world.run(Call.barrier());
      int peer = Math.floorMod(round - world.rank(), size);
      if (peer != world.rank()) {
        own[peer] = bestRate(world, peer, buffer);
      }
    }
    var row = new Encoder();
    IntStream.range(0, size).forEach(peer -> row.putLong(own[peer]));
    List<byte[]> rows = ByteCollectives.allGather(world, row.toBytes());
    List<Pair> pairs = new ArrayList<>();
    for (int high = 0; high < size; high++) {
      var in = new Decoder(rows.get(high));
      for (int low = 0; low < high; low++) {
        pairs.add(new Pair(low, high, world.nodeOf(low) == world.nodeOf(high), in.getLong()));
      }
    }
    return new Bandwidths(size, pairs);
  }

  /** The best round trip counts: the first also connects, and any may meet other traffic. */
  private static long bestRate(Communicator world, int peer, Buffer buffer) {
    List<Call> trip = List.of(Call.send(buffer, peer, 0), Call.receive(buffer, peer, 0));
    int first = world.rank() < peer ? 0 : 1;
    long best = Long.MAX_VALUE;
    for (int i = 0; i < ROUND_TRIPS; i++) {
      long start = System.nanoTime();
      world.run(trip.get(first));
      world.run(trip.get(1 - first));
      best = Math.min(best, System.nanoTime() - start);
    }
    return 2 * BYTES * 1_000_000_000 / Math.max(1, best);
  }

  String table() {
    var text = new StringBuilder("Bandwidth between ranks, in GB/s");
    for (int high = 1; high < ranks && ranks <= MAX_TABLE_RANKS; high++) {
      text.append("%n%6s".formatted(high));
      for (Pair pair : pairs) {
        text.append(pair.high == high ? "%8s".formatted(gigabytes(pair)) : "");
      }
    }
    if (ranks <= MAX_TABLE_RANKS) {
      text.append("%n%6s".formatted(""));
      IntStream.range(0, ranks - 1).forEach(low -> text.append("%8s".formatted(low)));
    }
    return text.toString();
  }

  List<Finding> findings() {
    List<Finding> findings = new ArrayList<>();
    judge(
        true,
        "within nodes",
        "Check for other load, and for a fall-back to TCP under NCCL_DEBUG=INFO.",
        findings);
    judge(
        false,
        "between nodes",
        "Check the cables, link speeds and NCCL_SOCKET_IFNAME of their nodes.",
        findings);
    return findings;
  }

  private void judge(boolean sameNode, String topic, String remedy, List<Finding> findings) {
    List<Pair> alike =
        pairs.stream()
            .filter(pair -> pair.sameNode == sameNode)
            .sorted(Comparator.comparingLong(Pair::bytesPerSecond))
            .toList();
    if (alike.isEmpty()) {
      return;
    }
    Pair median = alike.get(alike.size() / 2);
    String usual = "the median pair has " + gigabytes(median) + " GB/s";
    List<String> slow =
        alike.stream()
            .filter(pair -> 2 * pair.bytesPerSecond < median.bytesPerSecond)
            .map(pair -> "ranks %s and %s only %s".formatted(pair.low, pair.high, gigabytes(pair)))
            .toList();
    findings.add(
        slow.isEmpty()
            ? Finding.ok(topic, usual)
            : Finding.warn(topic, usual + ", but " + String.join(", ", slow), remedy));
  }

  private static String gigabytes(Pair pair) {
    return String.format(Locale.ROOT, "%.2f", pair.bytesPerSecond / 1e9);
  }
}
