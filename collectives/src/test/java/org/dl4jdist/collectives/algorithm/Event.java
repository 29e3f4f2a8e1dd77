package org.dl4jdist.collectives.algorithm;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Deque;
import java.util.List;
import java.util.function.Predicate;

/** A step that has run, with the steps that precede it in every interleaving. */
final class Event {
  final int number;
  final int rank;
  final int channel;
  final List<Event> causes = new ArrayList<>(2);

  Event(int number, int rank, int channel) {
    this.number = number;
    this.rank = rank;
    this.channel = channel;
  }

  /** Visits this event and all before it, until the test accepts one. Returns whether it did. */
  boolean follows(Predicate<Event> test) {
    BitSet seen = new BitSet();
    Deque<Event> open = new ArrayDeque<>(List.of(this));
    while (!open.isEmpty()) {
      Event event = open.pop();
      if (test.test(event)) {
        return true;
      }
      for (Event cause : event.causes) {
        if (!seen.get(cause.number)) {
          seen.set(cause.number);
          open.push(cause);
        }
      }
    }
    return false;
  }
}
