package org.dl4jdist.parallel.pipeline;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.dl4jdist.collectives.Work;
import org.dl4jdist.group.ProcessGroup;
import org.dl4jdist.parallel.network.Arena;
import org.dl4jdist.parallel.shard.Vectors;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/**
 * Sends lists of arrays to one rank and receives them from another, in order. Each list travels
 * after a header that gives its types and shapes, so these may change from batch to batch.
 *
 * <p>A send never waits. It copies into buffers that later sends use again once it has ended.
 */
final class Link {
  private static final int MAX_AXES = 8;

  /** For each array: its type or {@link #ABSENT}, its note, its number of axes, and its shape. */
  private static final int HEADER_FIELDS = 3 + MAX_AXES;

  private static final int ABSENT = -1;

  private final ProcessGroup group;
  private final int destination;
  private final int source;
  private final Deque<Envelope> sent = new ArrayDeque<>();

  /**
   * An array, or none, and a number that travels with it.
   *
   * @param note whatever the two ends agree on
   */
  record Item(@Nullable INDArray array, int note) {}

  /** Links each rank of a ring to the one {@code direction} places on. */
  Link(ProcessGroup group, int direction) {
    this.group = group;
    destination = Math.floorMod(group.rank() + direction, group.size());
    source = Math.floorMod(group.rank() - direction, group.size());
  }

  void send(List<Item> items) {
    if (items.isEmpty()) {
      return;
    }
    Envelope oldest = sent.peekFirst();
    Envelope envelope = oldest != null && oldest.isFree() ? sent.removeFirst() : new Envelope();
    envelope.await();
    envelope.post(0, Nd4j.createFromArray(header(items)));
    for (int i = 0; i < items.size(); i++) {
      INDArray array = items.get(i).array;
      if (array != null) {
        envelope.post(i + 1, array);
      }
    }
    sent.addLast(envelope);
  }

  private static long[] header(List<Item> items) {
    long[] header = new long[items.size() * HEADER_FIELDS];
    for (int i = 0; i < items.size(); i++) {
      INDArray array = items.get(i).array;
      int at = i * HEADER_FIELDS;
      header[at] = array == null ? ABSENT : array.dataType().ordinal();
      header[at + 1] = items.get(i).note;
      if (array != null) {
        if (array.rank() > MAX_AXES) {
          throw new IllegalArgumentException(
              "An array of shape %s cannot cross pipeline stages: the limit is %d axes"
                  .formatted(Arrays.toString(array.shape()), MAX_AXES));
        }
        header[at + 2] = array.rank();
        System.arraycopy(array.shape(), 0, header, at + 3, array.rank());
      }
    }
    return header;
  }

  /** Waits for the next list, whose length the caller knows, in the current workspace. */
  List<Item> receive(int count) {
    if (count == 0) {
      return List.of();
    }
    INDArray received = Nd4j.createUninitialized(DataType.INT64, (long) count * HEADER_FIELDS);
    group.recv(received, source);
    long[] header = received.toLongVector();
    List<Item> items = new ArrayList<>();
    for (int at = 0; at < header.length; at += HEADER_FIELDS) {
      INDArray array = null;
      if (header[at] != ABSENT) {
        long[] shape = Arrays.copyOfRange(header, at + 3, at + 3 + (int) header[at + 2]);
        array = Nd4j.createUninitialized(DataType.values()[(int) header[at]], shape, 'c');
        group.recv(array, source);
      }
      items.add(new Item(array, (int) header[at + 1]));
    }
    return items;
  }

  /** Waits until all that was sent has been taken. */
  void flush() {
    sent.forEach(Envelope::await);
  }

  /** The buffers of one list, and the sends that read them. */
  private final class Envelope {
    private final Map<Integer, INDArray> buffers = new HashMap<>();
    private final List<Work> sends = new ArrayList<>();

    void post(int position, INDArray array) {
      INDArray buffer = buffers.get(position);
      if (buffer == null
          || buffer.dataType() != array.dataType()
          || buffer.length() < array.length()) {
        buffer = Arena.outside(() -> Nd4j.createUninitialized(array.dataType(), array.length()));
        buffers.put(position, buffer);
      }
      INDArray copy = Vectors.range(buffer, 0, array.length()).reshape('c', array.shape());
      sends.add(group.sendAsync(copy.assign(array), destination));
    }

    boolean isFree() {
      return sends.stream().allMatch(Work::isDone);
    }

    void await() {
      sends.forEach(Work::await);
      sends.clear();
    }
  }
}
