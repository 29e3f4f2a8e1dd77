package org.dl4jdist.collectives.executor.host;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import java.util.Random;
import org.dl4jdist.collectives.ElementType;
import org.dl4jdist.collectives.ReduceOp;
import org.dl4jdist.collectives.memory.Memory;
import org.dl4jdist.collectives.memory.Region;
import org.junit.jupiter.api.Test;

class ReducerTest {
  private static final int ARRAYS = 5;
  private static final int ROOM = 40_000;

  /** Enough sums for the JIT to compile the loop, and more addresses than there are kept views. */
  private static final int SUMS = 3_000;

  @Test
  void floatsAreAddedInOrderWhicheverSourcesAreOverwritten() {
    Random random = new Random(1);
    float[] pool = new float[2 * ROOM];
    for (int i = 0; i < pool.length; i++) {
      pool[i] = (float) Math.scalb(random.nextGaussian(), random.nextInt(20));
    }
    Reducer reducer = new Reducer();
    try (Region memory = Region.allocate(2L * ARRAYS * ROOM * Float.BYTES)) {
      for (int sum = 0; sum < SUMS; sum++) {
        int count = 1 + random.nextInt(sum % 10 == 0 ? ROOM - 1 : 1_000);
        long[] addresses = new long[ARRAYS];
        float[][] expected = new float[ARRAYS][];
        for (int i = 0; i < ARRAYS; i++) {
          int start = random.nextInt(ROOM);
          addresses[i] = memory.address() + (2L * i * ROOM + start) * Float.BYTES;
          // One more than is summed, to see that nothing is written past the end.
          expected[i] = Arrays.copyOfRange(pool, start, start + count + 1);
          Memory.write(addresses[i], expected[i], count + 1);
        }
        int sources = 2 + random.nextInt(3);
        int[] targets = random.ints(0, ARRAYS).distinct().limit(1 + random.nextInt(3)).toArray();
        addNaively(expected, sources, targets, count);

        long[] from = Arrays.copyOf(addresses, sources);
        long[] to = Arrays.stream(targets).mapToLong(i -> addresses[i]).toArray();
        reducer.reduce(ElementType.FLOAT32, ReduceOp.SUM, from, to, (long) count * Float.BYTES, 1);

        for (int i = 0; i < ARRAYS; i++) {
          float[] actual = new float[count + 1];
          Memory.read(addresses[i], actual, count + 1);
          assertThat(Arrays.mismatch(actual, expected[i]))
              .as("the first wrong element of array %d in sum %d", i, sum)
              .isEqualTo(-1);
        }
      }
    }
  }

  private static void addNaively(float[][] arrays, int sources, int[] targets, int count) {
    for (int i = 0; i < count; i++) {
      float sum = arrays[0][i];
      for (int source = 1; source < sources; source++) {
        sum += arrays[source][i];
      }
      for (int target : targets) {
        arrays[target][i] = sum;
      }
    }
  }
}
