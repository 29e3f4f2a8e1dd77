package org.dl4jdist.collectives.executor.cuda;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;

import java.util.List;
import java.util.Map;
import org.dl4jdist.collectives.ByteCollectives;
import org.dl4jdist.collectives.Communicator;
import org.dl4jdist.collectives.algorithm.Place;
import org.dl4jdist.collectives.algorithm.Planner;
import org.dl4jdist.collectives.cuda.Gpu;
import org.dl4jdist.collectives.settings.Settings;
import org.dl4jdist.collectives.settings.Variable;
import org.dl4jdist.collectives.wire.Decoder;
import org.dl4jdist.collectives.wire.Encoder;

/** Learns which GPU every rank has, and plans for them. */
final class Seats {
  /** A tree takes this many blocks for each of its channels. */
  private static final int BLOCKS_PER_CHANNEL = 4;

  private static final int MAX_CHANNELS = 64;

  private record Seat(Place place, int multiprocessors) {
    static Seat decode(byte[] bytes) {
      Decoder in = new Decoder(bytes);
      return new Seat(Place.decode(in.getBytes()), in.getInt());
    }

    byte[] encode() {
      return new Encoder().putBytes(place.encode()).putInt(multiprocessors).toBytes();
    }

    String gpu() {
      return place.node() + "/" + place.gpu();
    }
  }

  private Seats() {}

  /** Makes the communicator's planner for GPU memory. This is a collective on host memory. */
  static Planner plan(Communicator communicator, Gpu gpu, Settings settings) {
    String node = Integer.toString(communicator.nodeOf(communicator.rank()));
    Seat own = new Seat(Place.onGpu(node, gpu.busId(), settings), gpu.multiprocessors());
    List<Seat> seats =
        ByteCollectives.allGather(communicator, own.encode()).stream().map(Seat::decode).toList();
    boolean chosen =
        settings.isSet(Variable.MIN_NCHANNELS) || settings.isSet(Variable.MAX_NCHANNELS);
    return new Planner(
        seats.stream().map(Seat::place).toList(),
        communicator.rank(),
        chosen
            ? settings
            : settings.toBuilder().set(Variable.MAX_NCHANNELS, mostChannels(seats)).build());
  }

  /**
   * Blocks wait for each other, so all of a call's must be running at once. Each takes a whole
   * multiprocessor, and ranks that share a GPU share those.
   */
  private static long mostChannels(List<Seat> seats) {
    Map<String, Long> sharers = seats.stream().collect(groupingBy(Seat::gpu, counting()));
    long most = MAX_CHANNELS;
    for (Seat seat : seats) {
      long blocks = seat.multiprocessors / sharers.getOrDefault(seat.gpu(), 1L);
      most = Math.min(most, blocks / BLOCKS_PER_CHANNEL);
    }
    return Math.max(1, most);
  }
}
