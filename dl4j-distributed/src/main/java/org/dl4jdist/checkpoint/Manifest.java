package org.dl4jdist.checkpoint;

import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.dl4jdist.parallel.shard.Box;
import org.dl4jdist.parallel.shard.Parameter;
import org.nd4j.linalg.api.buffer.DataType;

/**
 * What {@code manifest.json} holds. The components' names are the stored format.
 *
 * @param format the version of the format
 * @param run everything but the tensors
 * @param parameters the whole model's, in the order of DL4J's flat view
 * @param files where their elements are
 */
record Manifest(int format, Run run, List<Entry> parameters, List<DataFile> files) {
  static final int FORMAT = 1;

  /**
   * A training run at the moment of a save.
   *
   * @param model MultiLayerNetwork, ComputationGraph or SameDiff
   * @param configuration DL4J's JSON for the network; empty for SameDiff
   * @param strategy the strategy that saved it, for people to read
   * @param ranks how many ranks saved it
   * @param iteration the number of updates so far
   * @param epoch the number of finished epochs
   * @param batches how many batches of the unfinished epoch have been trained on
   * @param seed what random layers are seeded from
   * @param normalizer what {@code NormalizerSerializer} wrote, in Base64; empty if there is none
   * @param values the user's own
   */
  record Run(
      String model,
      String configuration,
      String strategy,
      int ranks,
      int iteration,
      int epoch,
      long batches,
      long seed,
      String normalizer,
      Map<String, String> values) {}

  /** A parameter, and the kind and amount of its updater state. */
  record Entry(
      String name, List<Long> shape, char order, DataType type, String updater, int stateSlots) {

    static Entry of(Parameter parameter) {
      return new Entry(
          parameter.name(),
          boxed(parameter.shape()),
          parameter.order(),
          parameter.type(),
          parameter.rule().updater().getClass().getName(),
          parameter.rule().stateSlots());
    }

    Box bounds() {
      return Box.whole(unboxed(shape));
    }

    /** Whether values and state saved for one entry mean the same for the other. */
    boolean matches(Entry other) {
      return name.equals(other.name)
          && shape.equals(other.shape)
          && (order == other.order || shape.stream().filter(size -> size > 1).count() <= 1)
          && type == other.type
          && stateSlots == other.stateSlots
          && (stateSlots == 0 || updater.equals(other.updater));
    }

    @Override
    public String toString() {
      String shortUpdater = updater.substring(updater.lastIndexOf('.') + 1);
      return name + " (" + type + " " + shape + ", order " + order + ", " + shortUpdater + ")";
    }
  }

  /**
   * One rank's safetensors file.
   *
   * @param crc32c eight hexadecimal digits for each {@link BlockSums#BLOCK_BYTES} of the file
   */
  record DataFile(String name, long bytes, String crc32c, List<Piece> pieces) {}

  /**
   * One box of a parameter. Its values begin at byte {@code start} of the file, and each slot of
   * its state follows, all in the parameter's order.
   */
  record Piece(String parameter, List<Long> offsets, List<Long> sizes, long start) {

    static Piece of(String parameter, Box box, long start) {
      return new Piece(parameter, boxed(box.offsets()), boxed(box.sizes()), start);
    }

    Box box() {
      return new Box(unboxed(offsets), unboxed(sizes));
    }
  }

  private static List<Long> boxed(long[] numbers) {
    return Arrays.stream(numbers).boxed().toList();
  }

  private static long[] unboxed(List<Long> numbers) {
    return numbers.stream().mapToLong(Long::longValue).toArray();
  }
}
