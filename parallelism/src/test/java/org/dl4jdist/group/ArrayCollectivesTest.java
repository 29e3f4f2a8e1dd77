package org.dl4jdist.group;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.dl4jdist.collectives.ReduceOp.MAX;
import static org.dl4jdist.collectives.ReduceOp.SUM;
import static org.nd4j.linalg.indexing.NDArrayIndex.all;
import static org.nd4j.linalg.indexing.NDArrayIndex.interval;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.dl4jdist.collectives.Work;
import org.dl4jdist.group.LocalRanks.RankAction;
import org.junit.jupiter.api.Test;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

class ArrayCollectivesTest {
  private static void onThreeRanks(RankAction action) {
    LocalRanks.of(3).within(Duration.ofMinutes(3)).run(action);
  }

  private static INDArray of(double... values) {
    return Nd4j.createFromArray(values);
  }

  private static INDArray zeros(long... shape) {
    return Nd4j.zeros(DataType.DOUBLE, shape);
  }

  private static INDArray counting(long rows, long columns) {
    return Nd4j.arange(rows * columns).castTo(DataType.DOUBLE).reshape('c', rows, columns);
  }

  @Test
  void reductionsAndBroadcastsWorkInPlaceAndOutOfPlace() {
    onThreeRanks(
        world -> {
          int rank = world.rank();
          INDArray x = of(rank, 1);
          INDArray out = zeros(2);
          world.allReduce(out, x, MAX);
          assertThat(out).isEqualTo(of(2, 1));
          world.reduce(rank == 1 ? out : null, x, SUM, 1);
          assertThat(out).isEqualTo(rank == 1 ? of(3, 3) : of(2, 1));
          world.broadcast(out, rank == 0 ? x : null, 0);
          assertThat(out).isEqualTo(of(0, 1));
          world.reduce(x, SUM, 2);
          assertThat(x).isEqualTo(rank == 2 ? of(3, 3) : of(rank, 1));
          world.broadcast(x, 2);
          world.allReduce(x);
          assertThat(x).isEqualTo(of(9, 9));
          INDArray scalar = Nd4j.scalar(rank + 1L);
          world.allReduce(scalar);
          assertThat(scalar.getLong(0)).isEqualTo(6);
        });
  }

  @Test
  void theLargerArrayIsTheRanksPartsOneAfterAnother() {
    onThreeRanks(
        world -> {
          int rank = world.rank();
          INDArray all = zeros(3, 2);
          world.allGather(all, of(2 * rank, 2 * rank + 1));
          assertThat(all).isEqualTo(counting(3, 2));
          INDArray part = zeros(2);
          world.reduceScatter(part, all, SUM);
          assertThat(part).isEqualTo(of(6 * rank, 6 * rank + 3));
          world.gather(rank == 0 ? all : null, part, 0);
          assertThat(all).isEqualTo(counting(3, 2).mul(rank == 0 ? 3 : 1));
          world.scatter(part, rank == 1 ? all : null, 1);
          assertThat(part).isEqualTo(of(2 * rank, 2 * rank + 1));
          INDArray row = of(0, 1, 2).add(10 * rank);
          world.allToAll(row, row);
          assertThat(row).isEqualTo(of(0, 10, 20).add(rank));
          world.allGather(all, all.getRow(rank).assign(rank));
          assertThat(all.ravel()).isEqualTo(of(0, 0, 1, 1, 2, 2));
        });
  }

  @Test
  void unevenPartsMayBeEmpty() {
    long[] counts = {2, 0, 1};
    onThreeRanks(
        world -> {
          int rank = world.rank();
          INDArray mine = List.of(of(1, 2), Nd4j.empty(DataType.DOUBLE), of(3)).get(rank);
          INDArray all = zeros(3);
          world.allGather(all, mine, counts);
          assertThat(all).isEqualTo(of(1, 2, 3));
          world.reduceScatter(mine, all, SUM, counts);
          world.gather(all, mine, 1, counts);
          assertThat(all).isEqualTo(rank == 1 ? of(3, 6, 9) : of(1, 2, 3));
          world.scatter(mine, all.neg(), 1, counts);
          world.allGather(all, mine, counts);
          assertThat(all).isEqualTo(of(-3, -6, -9));

          INDArray out = zeros(6);
          long[] sent = {rank + 1, rank + 1, rank + 1};
          world.allToAll(out, zeros(3L * (rank + 1)).add(rank), new long[] {1, 2, 3}, sent);
          assertThat(out).isEqualTo(of(0, 1, 1, 2, 2, 2));
        });
  }

  @Test
  void arraysOfDifferentLayoutsMeetByIndex() {
    onThreeRanks(
        world -> {
          INDArray x =
              switch (world.rank()) {
                case 0 -> counting(2, 3);
                case 1 -> counting(2, 3).dup('f');
                default -> counting(2, 3).transpose().dup('c').transpose();
              };
          world.allReduce(x);
          assertThat(x.toDoubleMatrix()).isDeepEqualTo(counting(2, 3).mul(3).toDoubleMatrix());
        });
  }

  @Test
  void cellsOutsideAViewStayUntouched() {
    onThreeRanks(
        world -> {
          INDArray x = counting(3, 4);
          world.allReduce(x.getColumn(1));
          world.allReduceAsync(x.getRow(2)).await();
          world.allReduceAsync(x.get(all(), interval(2, 4))).toFuture().get(2, TimeUnit.MINUTES);
          assertThat(x.ravel()).isEqualTo(of(0, 3, 6, 9, 4, 15, 18, 21, 24, 81, 90, 99));
        });
  }

  @Test
  void everyNumericTypeAndBoolIsReducedInViewsToo() {
    onThreeRanks(
        world -> {
          for (DataType type : DataType.values()) {
            if (type.isNumerical() || type == DataType.BOOL) {
              INDArray x = counting(3, 2).castTo(type);
              world.allReduce(x.getRow(0));
              world.allReduce(x.getColumn(0));
              assertThat(x.castTo(DataType.DOUBLE).ravel())
                  .as("%s", type)
                  .isEqualTo(type == DataType.BOOL ? of(0, 1, 1, 1, 1, 1) : of(0, 3, 6, 3, 12, 5));
            }
          }
          long large = Long.MAX_VALUE / 4 - 1;
          INDArray x = Nd4j.createFromArray(large, 0, large, 0).reshape(2, 2);
          world.allReduce(x.getColumn(0));
          assertThat(x.data().asLong()).containsExactly(3 * large, 0, 3 * large, 0);
        });
  }

  @Test
  void aRowMajorArrayIsUsedWhereItLies() {
    INDArray x = counting(3, 4);
    long start = ArrayLayout.hostBuffer(x).address();
    var bound = new BoundCall(ArrayCall.send(x.getRow(1), 0, 0), new HostMemory(), 0);
    assertThat(bound.call().input().address()).isEqualTo(start + 4 * Double.BYTES);
  }

  @Test
  void tagsMatchOutOfOrderAndAGroupedRingOfLargeSendsEnds() {
    onThreeRanks(
        world -> {
          int next = (world.rank() + 1) % 3;
          int previous = (world.rank() + 2) % 3;
          List<Work> sends =
              List.of(world.sendAsync(of(1), next, 1), world.sendAsync(of(2), next, 2));
          INDArray x = zeros(1);
          world.recv(x, previous, 2);
          assertThat(x).isEqualTo(of(2));
          world.recv(x, previous, 1);
          assertThat(x).isEqualTo(of(1));
          sends.forEach(Work::await);

          INDArray theirs = zeros(1 << 20);
          world.grouped().send(theirs.add(world.rank()), next).recv(theirs, previous).run();
          assertThat(theirs.sumNumber().longValue()).isEqualTo((long) previous << 20);
        });
  }

  @Test
  void aWrongCallThrowsOnItsOwnRankAndLeavesTheGroupUsable() {
    onThreeRanks(
        world -> {
          if (world.rank() == 1) {
            INDArray closed = zeros(2);
            closed.close();
            assertThatIllegalArgumentException()
                .isThrownBy(() -> world.allReduce(closed))
                .withMessageContaining("closed");
            assertThatIllegalArgumentException()
                .isThrownBy(() -> world.allReduce(Nd4j.create("text")))
                .withMessageContaining("not UTF8");
            assertThatIllegalArgumentException()
                .isThrownBy(() -> world.allGather(zeros(5), zeros(2)))
                .withMessageContaining("must have 6");
            assertThatIllegalArgumentException()
                .isThrownBy(() -> world.grouped().send(zeros(1), 0).recv(zeros(1), 3).run())
                .withMessageContaining("peer must be from 0 to 2");
          }
          INDArray x = of(1);
          world.allReduce(x);
          assertThat(x).isEqualTo(of(3));
        });
  }
}
