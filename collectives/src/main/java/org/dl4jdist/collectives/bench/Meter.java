package org.dl4jdist.collectives.bench;

import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.OptionalLong;
import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.Communicator;
import org.dl4jdist.collectives.ElementType;
import org.dl4jdist.collectives.ReduceOp;
import org.dl4jdist.collectives.Work;
import org.dl4jdist.collectives.bench.Row.Result;

/**
 * Times and checks calls on one rank. Every rank makes the same calls here, and gets one answer.
 */
final class Meter implements AutoCloseable {
  private static final long JIT_BYTES = 1 << 20;

  /** Large calls fill connections and make ranks sleep, which is code that small ones never run. */
  private static final long LARGE_JIT_BYTES = 32 << 20;

  /** Odd, so that large rehearsals are in place and out of place by turns. */
  private static final int REHEARSALS_PER_LARGE = 25;

  private static final double REHEARSAL_SECONDS = 0.005;

  /** The compiler is at rest once it has worked this little for so long. */
  private static final long RESTING_COMPILER_MILLIS = 30;

  private static final double REST_SECONDS = 1;

  /** The most GPU calls in flight. */
  private static final int WINDOW = 256;

  private final Communicator world;
  private final BenchOptions options;
  private final BenchMemory memory;
  private final Buffer first;
  private final Buffer second;
  private final List<Communicator.Registration> registrations;
  private final Buffer figure;

  Meter(Communicator world, BenchOptions options, BenchMemory memory) {
    this.world = world;
    this.options = options;
    this.memory = memory;
    long bytes = Math.max(1, Collections.max(options.sizes()));
    first = memory.allocate(bytes);
    second = memory.allocate(bytes);
    registrations = List.of(world.register(first), world.register(second));
    figure = Buffer.allocate(1, ElementType.FLOAT64);
  }

  /**
   * Rehearses mostly small sizes, checks included, until Java's compiler has come to rest on all
   * ranks. While it works it takes a core, and a rank that loses its core stalls all the others.
   */
  void warmUp(Shape shape) {
    List<Long> sizes = options.sizes().stream().map(size -> Math.min(size, JIT_BYTES)).toList();
    long large = Math.min(LARGE_JIT_BYTES, Collections.max(options.sizes()));
    long start = System.nanoTime();
    long restingSince = start;
    long compiled = compilerMillis();
    boolean more = options.jitSeconds > 0;
    for (int i = 0; more; i++) {
      long size = i % REHEARSALS_PER_LARGE == 0 ? large : sizes.get(i / 2 % sizes.size());
      measure(shape, shape.count(size), i % 2 == 1, REHEARSAL_SECONDS);
      if (compilerMillis() - compiled > RESTING_COMPILER_MILLIS) {
        compiled = compilerMillis();
        restingSince = System.nanoTime();
      }
      boolean wanted =
          secondsSince(restingSince) < REST_SECONDS && secondsSince(start) < options.jitSeconds;
      more = combine(wanted ? 1 : 0, ReduceOp.MAX) > 0;
    }
  }

  private static long compilerMillis() {
    var compiler = ManagementFactory.getCompilationMXBean();
    return compiler == null ? 0 : compiler.getTotalCompilationTime();
  }

  Row measure(Shape shape, long size) {
    long count = shape.count(size);
    double seconds = options.minSeconds;
    return new Row(
        shape, count, measure(shape, count, false, seconds), measure(shape, count, true, seconds));
  }

  private Result measure(Shape shape, long count, boolean inPlace, double minSeconds) {
    List<Call> calls = calls(shape, count, inPlace);
    long wrong = 0;
    for (int seed = 0; seed < options.checks; seed++) {
      var checker = new Checker(shape, world.rank(), memory, seed);
      checker.prepare(calls);
      repeat(calls, 1);
      wrong += checker.countWrong(calls, count);
    }
    boolean checked = options.checks > 0 && (!inPlace || shape.worksInPlace());
    return new Result(
        time(calls, minSeconds) * 1e6,
        checked
            ? OptionalLong.of((long) combine((double) wrong, ReduceOp.SUM))
            : OptionalLong.empty());
  }

  private List<Call> calls(Shape shape, long count, boolean inPlace) {
    return shape.calls(
        world.rank(), count, inPlace && shape.worksInPlace() ? first : second, first);
  }

  /** Returns the seconds for one call. */
  private double time(List<Call> calls, double minSeconds) {
    List<Call> group = new ArrayList<>();
    Collections.nCopies(options.aggregated, calls).forEach(group::addAll);
    repeat(group, options.warmups);
    for (long repeats = options.iterations; ; repeats *= 2) {
      world.run(Call.barrier());
      long start = System.nanoTime();
      repeat(group, repeats);
      double seconds = secondsSince(start);
      if (combine(seconds, ReduceOp.MAX) >= minSeconds) {
        double agreed =
            switch (options.average) {
              case 0 -> combine(world.rank() == 0 ? seconds : 0, ReduceOp.SUM);
              case 1 -> combine(seconds, ReduceOp.AVG);
              case 2 -> combine(seconds, ReduceOp.MIN);
              default -> combine(seconds, ReduceOp.MAX);
            };
        return agreed / repeats / options.aggregated;
      }
    }
  }

  /** On a GPU the calls queue up, as they do in a stream, and the host waits only now and then. */
  private void repeat(List<Call> calls, long repeats) {
    boolean blocking = first.device().isHost() || options.blocking != 0;
    Call only = calls.size() == 1 ? calls.get(0) : null;
    for (long left = repeats; left > 0; left--) {
      if (blocking && only != null) {
        world.run(only);
      } else {
        Work work = world.submitAll(calls);
        if (blocking || left % WINDOW == 1) {
          work.await();
        }
      }
    }
  }

  private double combine(double value, ReduceOp reduction) {
    figure.view().putDouble(0, value);
    world.run(Call.allReduce(figure, figure, reduction));
    return figure.view().getDouble(0);
  }

  private static double secondsSince(long start) {
    return (System.nanoTime() - start) / 1e9;
  }

  @Override
  public void close() {
    registrations.forEach(Communicator.Registration::close);
  }
}
