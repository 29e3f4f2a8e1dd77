package org.dl4jdist.collectives.transport.ib;

import java.util.List;
import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.Communicator;
import org.dl4jdist.collectives.ElementType;
import org.dl4jdist.collectives.engine.Ranks;

/**
 * Prints the megabytes a second of large sends from rxe0 to rxe1, for {@code benchmarks/soft-roce}.
 */
public final class SendRate {
  private static final int BYTES = 32 << 20;
  private static final int SENDS = 4;

  private SendRate() {}

  public static void main(String[] arguments) {
    List<Double> rates =
        Ranks.of(2)
            .with("NCCL_NET", "IB")
            .with("NCCL_SHM_DISABLE", 1)
            .withEach("NCCL_IB_HCA", rank -> "rxe" + rank)
            .call(SendRate::measure);
    System.out.println(rates.get(1));
  }

  private static double measure(Communicator world) {
    Buffer data = Buffer.allocate(BYTES, ElementType.UINT8);
    Communicator.Registration registration = world.register(data);
    Call call = world.rank() == 0 ? Call.send(data, 1, 0) : Call.receive(data, 0, 0);
    world.run(call);
    long start = System.nanoTime();
    for (int i = 0; i < SENDS; i++) {
      world.run(call);
    }
    double rate = 1e3 * SENDS * BYTES / (System.nanoTime() - start);
    registration.close();
    return rate;
  }
}
