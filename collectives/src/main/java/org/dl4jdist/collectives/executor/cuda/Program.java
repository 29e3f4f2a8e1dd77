package org.dl4jdist.collectives.executor.cuda;

import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.LongStream;
import org.dl4jdist.collectives.Operation;
import org.dl4jdist.collectives.algorithm.Protocol;
import org.dl4jdist.collectives.algorithm.Schedule;
import org.dl4jdist.collectives.algorithm.Schedule.Area;
import org.dl4jdist.collectives.algorithm.Schedule.Local;
import org.dl4jdist.collectives.algorithm.Schedule.Operand;
import org.dl4jdist.collectives.algorithm.Schedule.Peer;
import org.dl4jdist.collectives.algorithm.Schedule.Step;
import org.dl4jdist.collectives.transport.Connection;

/** A schedule as the kernel's tables (launch.h), bound to its connections. It fits any count. */
final class Program {
  private static final int MAX_OPERANDS = 256;
  private static final int PEER_AREA = Area.values().length;

  /** One chunk on its way to one peer. */
  private record Parcel(Area measuredIn, int chunk) {}

  private final Schedule schedule;
  private final Protocol protocol;
  private final Operation operation;
  private final Ends ends;
  private final Tables tables;
  private final Set<Connection> proxied = new LinkedHashSet<>();
  private final List<Parcel> parcels = new ArrayList<>();
  private final long address;

  /** The slices of scratch memory that the channels written so far need. */
  private int scratchSlices;

  /** Writes the tables. The schedule's connections must have been made. */
  Program(Schedule schedule, Protocol protocol, Operation operation, Ends ends, Tables tables) {
    this.schedule = schedule;
    this.protocol = protocol;
    this.operation = operation;
    this.ends = ends;
    this.tables = tables;
    LongStream.Builder channels = LongStream.builder();
    for (Schedule.Channel channel : schedule.channels()) {
      int firstScratch = scratchSlices;
      LongStream.Builder steps = LongStream.builder();
      channel.steps().forEach(step -> write(step, firstScratch, steps));
      channels.add(table(steps)).add(channel.steps().size());
    }
    address = table(channels);
  }

  Schedule schedule() {
    return schedule;
  }

  Protocol protocol() {
    return protocol;
  }

  /** Returns the address of the channels. */
  long address() {
    return address;
  }

  int scratchSlices() {
    return scratchSlices;
  }

  /** Returns the connections that the host must pump while this runs. */
  Set<Connection> proxied() {
    return proxied;
  }

  /** Returns how much data a call sends to other ranks. */
  long bytesSent(Extent input, Extent output) {
    long bytes = 0;
    for (Parcel parcel : parcels) {
      bytes += (parcel.measuredIn == Area.INPUT ? input : output).chunkBytes(parcel.chunk);
    }
    return bytes;
  }

  private void write(Step step, int firstScratch, LongStream.Builder words) {
    int operandCount = step.sources().size() + step.destinations().size();
    if (operandCount > MAX_OPERANDS) {
      throw new IllegalArgumentException(
          "A step on a GPU has at most %d operands, not %d. Choose another NCCL_ALGO."
              .formatted(MAX_OPERANDS, operandCount));
    }
    Area measuredIn = step.measuredIn(operation);
    LongStream.Builder operands = LongStream.builder();
    for (Operand source : step.sources()) {
      write(source, false, firstScratch, operands);
    }
    for (Operand destination : step.destinations()) {
      write(destination, true, firstScratch, operands);
      if (destination instanceof Peer) {
        step.chunks().forEach(chunk -> parcels.add(new Parcel(measuredIn, chunk)));
      }
    }
    words.add(chunks(step.chunks())).add(step.chunks().size()).add(measuredIn.ordinal());
    words.add(table(operands)).add(step.sources().size()).add(operandCount);
    words.add(step.completes() ? 1 : 0);
  }

  private void write(Operand operand, boolean sending, int firstScratch, LongStream.Builder words) {
    if (operand instanceof Local local) {
      List<Integer> chunks = local.chunks();
      words.add(local.area().ordinal());
      words.add(local.area() == Area.SCRATCH ? scratch(chunks, firstScratch) : chunks(chunks));
    } else {
      Ends.End end = ends.get((Peer) operand, sending, protocol);
      if (end.link().isProxied()) {
        proxied.add(end.link().connection());
      }
      words.add(PEER_AREA).add(end.address());
    }
  }

  private long chunks(List<Integer> indices) {
    LongStream.Builder words = LongStream.builder();
    int perPart = schedule.chunksPerPart();
    indices.forEach(index -> words.add(index / perPart).add(index % perPart));
    return table(words);
  }

  private long scratch(List<Integer> indices, int first) {
    LongStream.Builder words = LongStream.builder();
    for (int index : indices) {
      words.add(0).add((long) first + index);
      scratchSlices = Math.max(scratchSlices, first + index + 1);
    }
    return table(words);
  }

  private long table(LongStream.Builder words) {
    return tables.add(words.build().toArray());
  }
}
