package org.dl4jdist.collectives.algorithm;

import java.util.List;
import java.util.stream.Stream;
import org.dl4jdist.collectives.Operation;

/**
 * One rank's share of a collective, as plain data that depends on neither count nor type. The host
 * executor and the GPU kernel both interpret it, and the verifier checks all ranks' together.
 *
 * <p><b>Chunks.</b> An array is one <em>part</em>, or one part a rank where the operation says so
 * (an all-gather's output; see {@code Operation.partsInput}). Parts may be uneven. Each part of n
 * elements is cut into {@code chunksPerPart} <em>chunks</em> by {@link #chunkStart}; chunk c of
 * part p has index {@code p * chunksPerPart + c}.
 *
 * <p><b>Rounds.</b> A chunk is worked on one <em>slice</em> at a time. A slice is as many elements
 * as let {@code chunksPerSlot} of them fit one slot of a connection, the same number on all ranks.
 * In round r each channel runs all its steps, in order, on slice r of the chunks that they name, so
 * steps pipeline and data stays in cache. A step moves exactly one slot on each connection that it
 * names, holding its slices one after another. A step whose slices are all empty is skipped, except
 * in round 0, where the empty slot still travels: it carries the call's signature. A channel ends
 * after the last round in which any of its steps has data. A barrier is round 0 alone.
 *
 * <p><b>Channels</b> of one rank run independently, in any interleaving, and order each other only
 * through peers. Each end of a connection belongs to one channel. A schedule is right both out of
 * place and in place, except that an all-to-all in place is given a copy of its input.
 *
 * @param chunksPerPart the same on all ranks
 * @param chunksPerSlot the most chunks that any step of any rank sends at once; the same on all
 *     ranks
 */
public record Schedule(int chunksPerPart, int chunksPerSlot, List<Channel> channels) {
  /** Chunks begin at multiples of this many elements from their part's start, for wide loads. */
  public static final int CHUNK_ALIGNMENT = 16;

  /** A connection has at least this many slots, and no schedule needs more to make progress. */
  public static final int MIN_SLOTS = 2;

  /** Copies the list. */
  public Schedule {
    channels = List.copyOf(channels);
  }

  /**
   * Returns the index, in a part of {@code count} elements, at which a chunk begins. It ends where
   * the next begins; the last chunks may be short or empty.
   */
  public long chunkStart(long count, int chunk) {
    long unit = (long) chunksPerPart * CHUNK_ALIGNMENT;
    long length = (count + unit - 1) / unit * CHUNK_ALIGNMENT;
    return Math.min(count, chunk * length);
  }

  /** Steps that run one after another in every round. */
  public record Channel(List<Step> steps) {
    /** Copies the list. */
    public Channel {
      steps = List.copyOf(steps);
    }
  }

  /**
   * Reduces the sources, from first to last, and puts the result in every destination. One source
   * makes it a copy. The step waits until every source has arrived and every destination has room.
   * A destination may be the same memory as a source.
   *
   * @param chunks the chunks that are moved, which fix the slices' lengths: indices into the array
   *     that has a part for each rank (in an all-to-all, the input unless only the output is
   *     named), or into either array if neither has parts
   * @param completes whether the result of a reduction now holds every rank's contribution and has
   *     not yet been divided, so that an average divides here
   */
  public record Step(
      List<Integer> chunks, List<Operand> sources, List<Operand> destinations, boolean completes) {
    /** Copies the lists. */
    public Step {
      chunks = List.copyOf(chunks);
      sources = List.copyOf(sources);
      destinations = List.copyOf(destinations);
    }

    /** Returns the array that {@link #chunks} are indices into. */
    public Area measuredIn(Operation operation) {
      boolean onlyOutput = names(Area.OUTPUT) && !names(Area.INPUT);
      return operation.partsOutput() && (onlyOutput || !operation.partsInput())
          ? Area.OUTPUT
          : Area.INPUT;
    }

    /** Returns the sources and destinations that lie in an area. */
    public Stream<Local> locals(Area area) {
      return Stream.concat(sources.stream(), destinations.stream())
          .filter(operand -> operand instanceof Local local && local.area() == area)
          .map(Local.class::cast);
    }

    private boolean names(Area area) {
      return locals(area).findAny().isPresent();
    }
  }

  /** Where a step reads or writes its chunks. */
  public sealed interface Operand permits Local, Peer {}

  /**
   * This rank's memory.
   *
   * @param chunks for each of the step's chunks, its index in this area; the two are equally long
   */
  public record Local(Area area, List<Integer> chunks) implements Operand {
    /** Copies the list. */
    public Local {
      chunks = List.copyOf(chunks);
    }
  }

  /**
   * The connection from a rank (as a source) or to it (as a destination).
   *
   * @param link tells apart the connections between two ranks in one direction, from 0; both ends
   *     name the same link
   */
  public record Peer(int rank, int link) implements Operand {}

  /** The memories of a rank. */
  public enum Area {
    /** The call's input, which is never a destination. */
    INPUT,
    /** The call's output, named only on a rank whose output is written. */
    OUTPUT,
    /** Room for one slice at each index, counted from 0; it is the channel's own, for one round. */
    SCRATCH
  }
}
