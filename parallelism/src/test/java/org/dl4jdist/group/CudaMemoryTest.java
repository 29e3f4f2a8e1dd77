package org.dl4jdist.group;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.List;
import org.dl4jdist.collectives.Device;
import org.dl4jdist.collectives.cuda.Cuda;
import org.dl4jdist.collectives.cuda.CudaException;
import org.dl4jdist.collectives.cuda.OnStandIn;
import org.dl4jdist.collectives.cuda.StandIn;
import org.dl4jdist.group.ArrayMemory.Loan;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.concurrency.AffinityManager;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** The bridge's calls to ND4J, against a backend that only records them. */
@ExtendWith(OnStandIn.class)
class CudaMemoryTest {
  private final List<String> calls = new ArrayList<>();
  private int nd4jDevice = 2;

  @Test
  void anArrayIsBroughtToTheDeviceBeforeACallAndTaggedAfterIt() {
    CudaMemory memory = new CudaMemory(Cuda.forLocalRank(2), this::backend);
    INDArray array = Nd4j.zeros(DataType.FLOAT, 6);
    Loan loan = memory.lend(array);
    assertThat(calls).containsExactly("unsafeSetDevice 2", "ensureLocation DEVICE", "commit");
    assertThat(loan.buffer()).hasToString("6 x FLOAT32 on cuda:2");
    assertThat(loan.buffer().address()).isEqualTo(array.data().platformAddress());
    assertThat(memory.stream()).isEqualTo(77);
    loan.written();
    assertThat(calls).endsWith("commit", "tagLocation DEVICE");
  }

  @Test
  void anArrayOrAThreadOnAnotherGpuIsRefused() {
    CudaMemory memory = new CudaMemory(Cuda.forLocalRank(2), this::backend);
    nd4jDevice = 0;
    assertThatThrownBy(() -> memory.lend(Nd4j.zeros(1)))
        .hasMessageContainingAll("An array is on cuda:0, but this rank's GPU is cuda:2", "init()");
    assertThatThrownBy(memory::stream).hasMessageContaining("This thread is on cuda:0");
  }

  @Test
  void aGpuThatIsTooNewForNd4jIsNamedBeforeNd4jStarts() {
    assertThatThrownBy(
            () -> new CudaMemory(Cuda.gpu(Device.cuda(StandIn.DEVICES - 1)), this::backend))
        .isInstanceOf(CudaException.class)
        .hasMessageContainingAll("cuda:7 (CPU stand-in), which is sm_90", "Ampere and Ada");
    assertThat(calls).isEmpty();
  }

  @Test
  void askingForCudaNeverFallsBackToTheCpu() {
    assertThatThrownBy(
            () -> LocalRanks.of(2).with("DL4J_DIST_CUDA", "1").run(ProcessGroup::barrier))
        .hasMessageContaining("ND4J's CUDA backend is not on the class path");
  }

  @Test
  void viewsAndMessagesGoThroughDeviceMemory() {
    int launches = StandIn.launches();
    List<INDArray> results =
        StandInMemory.call(
            2,
            world -> {
              INDArray matrix =
                  Nd4j.createFromArray(new double[][] {{1, 2}, {3, 4}}).muli(world.rank() + 1);
              world.allReduce(matrix.getColumn(1));
              if (world.rank() == 0) {
                world.send(matrix.transpose(), 1);
              } else {
                world.recv(matrix, 0);
              }
              return matrix;
            });
    assertThat(results.get(0)).isEqualTo(Nd4j.createFromArray(new double[][] {{1, 6}, {3, 12}}));
    assertThat(results.get(1)).isEqualTo(results.get(0).transpose());
    assertThat(StandIn.launches() - launches).isEqualTo(4);
  }

  private CudaMemory.Backend backend() {
    Object affinity =
        Proxy.newProxyInstance(
            getClass().getClassLoader(),
            new Class<?>[] {AffinityManager.class},
            (proxy, method, arguments) -> {
              if (method.getName().startsWith("getDevice")) {
                return nd4jDevice;
              }
              calls.add(method.getName() + " " + arguments[arguments.length - 1]);
              return null;
            });
    return new CudaMemory.Backend((AffinityManager) affinity, () -> calls.add("commit"), () -> 77);
  }
}
