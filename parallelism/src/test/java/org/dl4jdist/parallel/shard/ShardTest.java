package org.dl4jdist.parallel.shard;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.indexing.NDArrayIndex;
import org.nd4j.linalg.learning.config.Sgd;

class ShardTest {
  private static Parameter parameter(char order, long... shape) {
    return new Parameter("w", shape, order, DataType.DOUBLE, UpdateRule.of("0", new Sgd()));
  }

  /** Each element's position in the whole parameter, in the shard's layout, the naive way. */
  private static List<Long> positions(Shard shard) {
    long[] shape = shard.parameter().shape();
    List<Long> positions = new ArrayList<>();
    for (Box box : shard.boxes()) {
      for (long i = 0; i < box.length(); i++) {
        long rest = i;
        long position = 0;
        long stride = 1;
        for (int step = 0; step < shape.length; step++) {
          int axis = shard.parameter().order() == 'f' ? step : shape.length - 1 - step;
          position += (box.offsets()[axis] + rest % box.sizes()[axis]) * stride;
          rest /= box.sizes()[axis];
          stride *= shape[axis];
        }
        positions.add(position);
      }
    }
    return positions;
  }

  private static Shard randomSliceOfRandomBlock(Parameter parameter, Random random) {
    int axis = random.nextInt(parameter.shape().length);
    long from = random.nextLong(parameter.shape()[axis]);
    Shard block =
        Shard.along(parameter, axis, from, random.nextLong(from, parameter.shape()[axis]) + 1);
    long start = random.nextLong(block.length());
    long end = random.nextLong(start, block.length() + 1);
    Shard slice = block.slice(start, end);
    assertThat(positions(slice)).isEqualTo(positions(block).subList((int) start, (int) end));
    assertThat(slice.boxes().size()).isLessThan(2 * parameter.shape().length);
    return slice;
  }

  @Test
  void runsPairExactlyTheElementsThatTwoShardsShare() {
    Random random = new Random(1);
    for (int round = 0; round < 1000; round++) {
      long[] shape = random.longs(1 + random.nextInt(4), 1, 5).toArray();
      Parameter parameter = parameter(random.nextBoolean() ? 'c' : 'f', shape);
      Shard source = randomSliceOfRandomBlock(parameter, random);
      Shard target = randomSliceOfRandomBlock(parameter, random);
      List<Long> from = positions(source);
      List<Long> to = positions(target);
      List<Long> paired = new ArrayList<>();
      source.forEachRun(
          target,
          (i, j, length) -> {
            List<Long> run = from.subList((int) i, (int) (i + length));
            assertThat(run).isEqualTo(to.subList((int) j, (int) (j + length)));
            paired.addAll(run);
          });
      assertThat(paired.stream().sorted().toList())
          .isEqualTo(from.stream().filter(to::contains).sorted().toList());
    }
  }

  @Test
  void aBlockCopiedFromAViewEqualsNd4jsOwnIndexing() {
    for (char order : new char[] {'c', 'f'}) {
      Parameter parameter = parameter(order, 4, 5);
      INDArray memory = Nd4j.arange(30).castTo(DataType.DOUBLE);
      ShardData whole = new ShardData(Shard.whole(parameter), Vectors.range(memory, 7, 27));
      ShardData rows = ShardData.zeros(Shard.along(parameter, 0, 1, 3));
      whole.copyTo(rows);
      assertThat(rows.shaped())
          .isEqualTo(whole.shaped().get(NDArrayIndex.interval(1, 3), NDArrayIndex.all()));
    }
  }

  @Test
  void positionsPassTwoToTheThirtyFirst() {
    Shard whole = Shard.whole(parameter('f', 100_000, 100_000));
    Shard slice = whole.slice(5_000_000_000L, 9_000_000_000L);
    List<Long> run = new ArrayList<>();
    whole.forEachRun(slice, (from, to, length) -> run.addAll(List.of(from, to, length)));
    assertThat(slice).hasToString("w[[0:100000,50000:90000]]");
    assertThat(run).containsExactly(5_000_000_000L, 0L, 4_000_000_000L);
  }

  @Test
  void aBoxOutsideItsParameterIsRefused() {
    assertThatThrownBy(() -> Shard.along(parameter('c', 4, 5), 1, 3, 6))
        .hasMessage("[0:4,3:6] lies outside w[0:4,0:5]");
  }
}
