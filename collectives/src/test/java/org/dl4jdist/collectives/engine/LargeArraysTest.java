package org.dl4jdist.collectives.engine;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.jna.Memory;
import com.sun.jna.Pointer;
import java.util.List;
import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.Device;
import org.dl4jdist.collectives.ElementType;
import org.dl4jdist.collectives.ReduceOp;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("memory-limits")
class LargeArraysTest {
  private static final long BYTES = (1L << 31) + 4096;
  private static final List<Long> MARKS =
      List.of(0L, 1L << 30, (1L << 31) - 4, 1L << 31, BYTES - 4);

  /** Only rank 0 is written to, so the other's pages are never really allocated. */
  @Test
  void arraysPastTwoGibibytesAreReducedAndSent() {
    Ranks.of(2)
        .run(
            world -> {
              try (Memory memory = new Memory(BYTES)) {
                long address = Pointer.nativeValue(memory);
                Buffer floats =
                    Buffer.at(address, BYTES / 4, ElementType.FLOAT32, Device.HOST, null);
                Buffer bytes = Buffer.at(address, BYTES, ElementType.UINT8, Device.HOST, null);
                MARKS.forEach(at -> memory.setFloat(at, mark(at) * (world.rank() + 1)));

                world.run(Call.reduce(floats, floats, ReduceOp.SUM, 0));
                assertMarks(memory, world.rank() == 0 ? 3 : 2);
                world.run(world.rank() == 0 ? Call.receive(bytes, 1, 0) : Call.send(bytes, 0, 0));
                assertMarks(memory, 2);
              }
            });
  }

  private static float mark(long at) {
    return MARKS.indexOf(at) + 1;
  }

  private static void assertMarks(Memory memory, int times) {
    assertThat(MARKS).allSatisfy(at -> assertThat(memory.getFloat(at)).isEqualTo(times * mark(at)));
  }
}
