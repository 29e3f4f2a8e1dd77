package org.dl4jdist.collectives.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.channels.Pipe;
import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.Device;
import org.dl4jdist.collectives.ElementType;
import org.dl4jdist.collectives.engine.Ranks;
import org.dl4jdist.collectives.memory.Memory;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** The wrapper of the driver, and the strictness of the stand-in that other tests rely on. */
@ExtendWith(OnStandIn.class)
class DriverTest {
  @Test
  void ranksTakeTheGpusInTurn() {
    assertThat(Cuda.forLocalRank(3).device()).isEqualTo(Device.cuda(3));
    assertThat(Cuda.forLocalRank(StandIn.DEVICES + 1)).isSameAs(Cuda.gpu(Device.cuda(1)));
    assertThat(Cuda.forLocalRank(1).busId()).isEqualTo("0000:2a:00.0");
  }

  @Test
  void runningOutOfMemorySaysHowMuchIsLeftWhetherOrNotJcudaThrows() {
    for (boolean throwing : new boolean[] {true, false}) {
      jcuda.driver.JCudaDriver.setExceptionsEnabled(throwing);
      assertThatThrownBy(() -> DeviceMemory.allocate(Cuda.forLocalRank(2), 1L << 40))
          .isInstanceOf(CudaException.class)
          .hasMessageContainingAll(
              "cuda:2 (CPU stand-in) is out of memory",
              "1099511627776 bytes",
              "of 4294967296 are free");
    }
  }

  @Test
  void theHostCannotTouchDeviceMemory() throws IOException {
    Pipe pipe = Pipe.open();
    try (DeviceMemory memory = DeviceMemory.allocate(Cuda.forLocalRank(0), 64);
        Pipe.SinkChannel sink = pipe.sink();
        Pipe.SourceChannel source = pipe.source()) {
      assertThat(source.isOpen()).isTrue();
      // A system call reports the fault that would end a JVM.
      assertThatThrownBy(() -> sink.write(Memory.view(memory.address(), 64)))
          .isInstanceOf(IOException.class);
    }
  }

  @Test
  void aStreamRunsItsWorkLaterAndEventsOrderIt() {
    Gpu gpu = Cuda.forLocalRank(0);
    try (DeviceMemory memory = DeviceMemory.allocate(gpu, 8);
        Stream first = Stream.create(gpu);
        Stream second = Stream.create(gpu);
        Event copied = new Event(gpu)) {
      Buffer device = memory.buffer(ElementType.INT32);
      Buffer host = Ranks.ints(2, 5);
      Buffer seen = Ranks.ints(2, 0);
      StandIn.hold(first, true);
      first.copy(device.address(), host.address(), 8);
      copied.record(first);
      second.copyAndWait(seen, device);
      assertThat(Ranks.read(seen)).containsOnly(0xCDCDCDCD);
      assertThat(copied.isDone()).isFalse();

      second.waitFor(copied);
      StandIn.hold(first, false);
      second.copyAndWait(seen, device);
      assertThat(Ranks.read(seen)).isEqualTo(Ranks.read(host));
    }
  }
}
