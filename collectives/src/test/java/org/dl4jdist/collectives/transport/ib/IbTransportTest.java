package org.dl4jdist.collectives.transport.ib;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import org.dl4jdist.collectives.control.Control;
import org.dl4jdist.collectives.memory.Linux;
import org.dl4jdist.collectives.memory.Region;
import org.dl4jdist.collectives.transport.DeviceSlots;
import org.dl4jdist.collectives.transport.FifoShape;
import org.dl4jdist.collectives.transport.RankPair.Pipe;
import org.dl4jdist.collectives.transport.Transport;
import org.dl4jdist.collectives.transport.TransportContract;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Runs under {@code .ci/in-soft-roce}. */
@Tag("soft-roce")
class IbTransportTest extends TransportContract {
  private static final int SOFT_ROCE_MAX_MESSAGE = 8 << 20;

  @Override
  protected Transport open(Control control) {
    try {
      return new IbTransport(
          control.settings(), Linux.load(true).orElseThrow(), Path.of("/sys"), control.rank());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  protected boolean borrows() {
    return true;
  }

  @Test
  void aMessageLargerThanTheDevicesLimitGoesInPieces() {
    int bytes = SOFT_ROCE_MAX_MESSAGE + 4096;
    Pipe pipe = pair.connect(0, new FifoShape(2, bytes));
    send(pipe, 1, bytes);
    expect(pipe, 1, bytes);
  }

  @Test
  void payloadsGoStraightIntoAndOutOfDeviceMemory() {
    Optional<DeviceSlots> gpu = Optional.of(new PretendGpu(true, new AtomicInteger()));
    for (Optional<DeviceSlots> sender : List.of(gpu, Optional.<DeviceSlots>empty())) {
      Pipe pipe = pair.connect(0, SHAPE, sender, gpu);
      assertThat(pipe.receiver().connection().transport()).isEqualTo("IB/rxe1:1/GDRDMA");
      for (int n = 0; n < 10; n++) {
        send(pipe, n, n * 3000);
        expect(pipe, n, n * 3000);
      }
    }
  }

  @Test
  void deviceMemoryThatTheCardRefusesIsGivenBackAndStagedInstead() {
    AtomicInteger released = new AtomicInteger();
    Optional<DeviceSlots> gpu = Optional.of(new PretendGpu(false, released));
    Pipe pipe = pair.connect(0, SHAPE, gpu, gpu);
    assertThat(released).hasValue(2);
    assertThat(pipe.receiver().connection().fifo().devicePayloads()).isZero();
    send(pipe, 1, 5000);
    expect(pipe, 1, 5000);
  }

  /** Host memory in a GPU's role, or else an address that, as a GPU's, the kernel cannot pin. */
  private record PretendGpu(boolean reachable, AtomicInteger released) implements DeviceSlots {
    @Override
    public Optional<String> nearestPort() {
      return Optional.of("rxe1:1");
    }

    @Override
    public Optional<Block> allocate(String card, long bytes) {
      if (!reachable) {
        return Optional.of(new Block(Region.PAGE_BYTES, -1, released::incrementAndGet));
      }
      Region memory = Region.allocate(bytes);
      return Optional.of(new Block(memory.address(), -1, memory::close));
    }
  }
}
