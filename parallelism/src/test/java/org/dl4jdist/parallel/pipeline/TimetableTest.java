package org.dl4jdist.parallel.pipeline;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.dl4jdist.parallel.step.Action;
import org.dl4jdist.parallel.step.Action.Direction;
import org.junit.jupiter.api.Test;

class TimetableTest {
  private static Stream<Timetable> allTimetables() {
    Stream.Builder<Timetable> all = Stream.builder();
    for (int ranks = 2; ranks <= 6; ranks++) {
      for (int chunks = 1; chunks <= 4; chunks++) {
        for (int micro = 1; micro <= 14; micro++) {
          all.add(new Timetable(ranks, chunks, micro, false));
          all.add(new Timetable(ranks, chunks, micro, true));
        }
      }
    }
    return all.build();
  }

  /**
   * Plays a step in which each pass takes one tick and links keep their order; returns the ticks.
   */
  private static int play(Timetable timetable) {
    int ranks = timetable.ranks();
    List<Deque<Action>> todo = new ArrayList<>();
    Map<List<Object>, Deque<Action>> inboxes = new HashMap<>();
    Function<Action, Deque<Action>> inbox =
        action ->
            inboxes.computeIfAbsent(
                List.of(action.stage() % ranks, action.direction()), key -> new ArrayDeque<>());
    for (int rank = 0; rank < ranks; rank++) {
      todo.add(new ArrayDeque<>(timetable.actionsOf(rank)));
    }
    Set<Action> done = new HashSet<>();
    int ticks = 0;
    for (; todo.stream().anyMatch(actions -> !actions.isEmpty()); ticks++) {
      List<Action> running = new ArrayList<>();
      for (Deque<Action> actions : todo) {
        Action next = actions.peek();
        if (next != null && neighbour(next, -1, timetable) == null) {
          running.add(actions.pop());
        } else if (next != null && next.equals(inbox.apply(next).peek())) {
          inbox.apply(next).pop();
          running.add(actions.pop());
        }
      }
      assertThat(running).as("%s is stuck at %s", timetable, todo).isNotEmpty();
      for (Action action : running) {
        assertThat(
                done.add(action) && done.contains(Action.forward(action.stage(), action.micro())))
            .as("%s runs once, after its forward pass", action)
            .isTrue();
        Action enabled = neighbour(action, 1, timetable);
        if (enabled != null) {
          inbox.apply(enabled).add(enabled);
        }
      }
    }
    assertThat(done.size()).isEqualTo(2 * timetable.stages() * timetable.microBatches());
    return ticks;
  }

  private static Action neighbour(Action action, int way, Timetable timetable) {
    int stage = action.stage() + (action.direction() == Direction.FORWARD ? way : -way);
    return stage < 0 || stage == timetable.stages()
        ? null
        : new Action(action.direction(), stage, action.micro());
  }

  private static int mostLive(Timetable timetable, int rank) {
    int live = 0;
    int most = 0;
    for (Action action : timetable.actionsOf(rank)) {
      live += action.direction() == Direction.FORWARD ? 1 : -1;
      most = Math.max(most, live);
    }
    return most;
  }

  @Test
  void everyTimetableRunsToItsEndWithTheSmallestKnownBubble() {
    allTimetables()
        .forEach(
            timetable -> {
              int ticks = play(timetable);
              int micro = timetable.microBatches();
              if (timetable.chunks() == 1 || micro % timetable.ranks() == 0) {
                int busy = 2 * timetable.chunks() * micro;
                assertThat(ticks).as("%s", timetable).isEqualTo(busy + 2 * (timetable.ranks() - 1));
              }
            });
  }

  @Test
  void liveActivationsGrowWithTheMicroBatchesUnderGpipeAlone() {
    for (int micro : new int[] {16, 17, 1000}) {
      for (int rank = 0; rank < 4; rank++) {
        assertThat(mostLive(new Timetable(4, 1, micro, false), rank)).isEqualTo(4 - rank);
        assertThat(mostLive(new Timetable(4, 2, micro, false), rank)).isEqualTo(11 - 2 * rank);
        assertThat(mostLive(new Timetable(4, 1, micro, true), rank)).isEqualTo(micro);
      }
    }
  }
}
