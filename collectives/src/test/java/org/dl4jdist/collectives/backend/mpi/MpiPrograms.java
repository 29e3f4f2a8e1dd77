package org.dl4jdist.collectives.backend.mpi;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import java.util.List;
import java.util.concurrent.TimeUnit;
import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.Communicator;
import org.dl4jdist.collectives.Device;
import org.dl4jdist.collectives.DistributedException;
import org.dl4jdist.collectives.ElementType;
import org.dl4jdist.collectives.ReduceOp;
import org.dl4jdist.collectives.Work;
import org.dl4jdist.collectives.backend.Backend;
import org.dl4jdist.collectives.conformance.Arena;
import org.dl4jdist.collectives.conformance.Case;
import org.dl4jdist.collectives.conformance.Conformance;
import org.dl4jdist.collectives.settings.Settings;

/** What the ranks run under mpirun; the arguments name the parts. */
final class MpiPrograms {
  private MpiPrograms() {}

  public static void main(String[] parts) throws Exception {
    Settings settings = Settings.fromEnvironment();
    for (String part : parts) {
      try (Communicator world =
          part.equals("pieces") ? new MpiBackend(256).open(settings) : Backend.connect(settings)) {
        switch (part) {
          case "cases" -> cases(world);
          case "pieces" -> Conformance.check(world, Arena.host(), Case.random(2, 60, 300));
          case "groups" -> groups(world);
          case "engine" -> againstTheEngine(world, settings);
          case "huge" -> huge(world);
          case "abort" -> abort(world);
          case "throw" -> throwOnRankOne(world);
          case "short" -> shortMessage(world);
          default -> throw new IllegalArgumentException(part);
        }
        System.out.println(part + " passed on rank " + world.rank());
      }
    }
  }

  private static void cases(Communicator world) {
    Conformance.check(world, Arena.host(), Case.standard(70_001));
    Conformance.check(world, Arena.host(), Case.random(1, 100, 5000));
    // UCX's signal handlers would end the JVM at a null check that the hardware makes.
    int caught = 0;
    for (int i = 0; i < 50_000; i++) {
      caught += lengthOrOne(i < 49_990 ? "" : null);
    }
    assertThat(caught).isEqualTo(10);
  }

  private static int lengthOrOne(String text) {
    try {
      return text.length();
    } catch (NullPointerException expected) {
      return 1;
    }
  }

  private static void groups(Communicator world) throws Exception {
    Communicator reversed = world.split(world.rank() == 0 ? -7 : 5, -world.rank());
    assertThat(reversed.size()).isEqualTo(world.rank() == 0 ? 1 : world.size() - 1);
    assertThat(reversed.rank()).isEqualTo(world.rank() == 0 ? 0 : world.size() - 1 - world.rank());
    assertThat(reversed.localRank()).isEqualTo(world.rank());
    Conformance.check(reversed, Arena.host(), Case.random(3, 20, 300));
    reversed.close();
    assertThatIllegalStateException().isThrownBy(() -> reversed.run(Call.barrier()));

    // The second call reads what the first writes, and nobody but the poller's thread drives them.
    Buffer x = Buffer.allocate(1, ElementType.INT32);
    x.view().putInt(1);
    Work first = world.submit(Call.allReduce(x, x, ReduceOp.SUM));
    world.submit(Call.allReduce(x, x, ReduceOp.SUM)).toFuture().get(2, TimeUnit.MINUTES);
    assertThat(first.isDone()).isTrue();
    assertThat(x.view().getInt()).isEqualTo(world.size() * world.size());

    Buffer gpu = Buffer.at(4096, 1, ElementType.INT32, Device.cuda(0), null);
    assertThatIllegalArgumentException()
        .isThrownBy(() -> world.run(Call.allReduce(gpu, gpu, ReduceOp.SUM)))
        .withMessageContaining("host memory");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> world.run(Call.send(x, 0, 1 << 30)))
        .withMessageContaining("tags up to");
  }

  private static void againstTheEngine(Communicator mpi, Settings settings) {
    List<Case> integers =
        Case.random(4, 400, 5000).stream().filter(of -> !of.type().isFloating()).toList();
    Arena arena = Arena.host();
    try (Communicator engine = Backend.named("engine").open(settings)) {
      for (Case of : integers) {
        assertThat(Conformance.run(engine, arena, of))
            .as("%s", of)
            .isEqualTo(Conformance.run(mpi, arena, of));
      }
    }
  }

  private static void huge(Communicator world) {
    Buffer x = Buffer.allocate((1L << 31) + 3, ElementType.UINT8);
    long[] marks = {0, (1L << 30) - 1, 1L << 30, 1L << 31, x.count() - 1};
    for (long mark : marks) {
      x.slice(mark, 1).view().put((byte) (1 << world.rank()));
    }
    world.run(Call.allReduce(x, x, ReduceOp.BOR));
    for (long mark : marks) {
      assertThat(x.slice(mark, 1).view().get()).isEqualTo((byte) ((1 << world.size()) - 1));
    }
  }

  private static void abort(Communicator world) {
    // Rank 0 must have its group before the abort comes, or opening that would throw.
    Buffer ready = Buffer.allocate(1, ElementType.INT32);
    if (world.rank() == 0) {
      world.submit(Call.send(ready, 1, 0));
    } else {
      world.run(Call.receive(ready, 0, 0));
      world.abort(new IllegalStateException("bad record"));
    }
    reportFailure(world, Call.barrier());
  }

  private static void throwOnRankOne(Communicator world) {
    if (world.rank() == 1) {
      throw new IllegalStateException("bad record");
    }
    world.run(Call.barrier().patiently());
  }

  private static void shortMessage(Communicator world) {
    if (world.rank() == 1) {
      world.run(Call.send(Buffer.allocate(2, ElementType.INT32), 0, 0));
    }
    Call receive = Call.receive(Buffer.allocate(3, ElementType.INT32), 1, 0);
    reportFailure(world, world.rank() == 0 ? receive : Call.barrier());
  }

  /** The first rank to exit makes mpirun kill the others, so all report through one more group. */
  private static void reportFailure(Communicator world, Call call) {
    String report = "no failure";
    try {
      world.run(call);
    } catch (DistributedException e) {
      report = e.getMessage();
    }
    System.out.println("rank " + world.rank() + " saw: " + report);
    try (Communicator engine = Backend.named("engine").open(Settings.fromEnvironment())) {
      engine.run(Call.barrier());
    }
  }
}
