package org.dl4jdist.collectives.engine;

import static org.assertj.core.api.Assertions.catchThrowable;

import java.lang.ref.Reference;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.Communicator;
import org.dl4jdist.collectives.ElementType;
import org.dl4jdist.collectives.backend.ThreadRanks;
import org.dl4jdist.collectives.settings.Settings;

/** A job on the built-in engine whose ranks are threads. */
public record Ranks(List<Settings> settings) {
  private static final Duration LIMIT = Duration.ofMinutes(3);

  /** What a rank does. */
  public interface Action {
    void run(Communicator world) throws Exception;
  }

  public static Ranks of(int size) {
    return new Ranks(Settings.defaults().forThreads(size));
  }

  public Ranks with(String variable, Object value) {
    return withEach(variable, rank -> value);
  }

  public Ranks withEach(String variable, IntFunction<Object> value) {
    return new Ranks(
        settings.stream()
            .map(own -> own.toBuilder().set(variable, value.apply(own.rank())).build())
            .toList());
  }

  public <T> List<T> call(ThreadRanks.Body<T> body) {
    return ThreadRanks.call(settings, LIMIT, body);
  }

  public void run(Action action) {
    call(
        world -> {
          action.run(world);
          return null;
        });
  }

  /** Returns what each rank threw, in the action or when it closed; null where nothing. */
  public List<Throwable> failures(Action action) {
    return new ArrayList<>(
        call(
            world ->
                catchThrowable(
                    () -> {
                      try (world) {
                        action.run(world);
                      }
                    })));
  }

  /** Returns {@code count} ints that count up from {@code first}. */
  public static Buffer ints(int count, int first) {
    Buffer buffer = Buffer.allocate(count, ElementType.INT32);
    var view = buffer.view();
    for (int i = 0; i < count; i++) {
      view.putInt(first + i);
    }
    return buffer;
  }

  public static int[] read(Buffer ints) {
    int[] values = new int[(int) ints.count()];
    ints.view().asIntBuffer().get(values);
    Reference.reachabilityFence(ints);
    return values;
  }
}
