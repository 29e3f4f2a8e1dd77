package org.dl4jdist.collectives.engine;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BooleanSupplier;
import org.dl4jdist.collectives.control.Control;
import org.dl4jdist.collectives.control.Departure;
import org.dl4jdist.collectives.wire.Decoder;
import org.dl4jdist.collectives.wire.Encoder;

/**
 * Carries the questions, answers and farewells of all a rank's {@link Audit}s over the control
 * channel. The control thread answers, so a rank that is busy computing answers too.
 */
final class Audits {
  private static final String TOPIC = "calls";

  private enum Kind {
    QUESTION,
    ANSWER,
    FAREWELL
  }

  private record LastWord(long communicator, Farewell farewell) {}

  private record Open(Audit audit, BooleanSupplier busy) {}

  private final Control control;
  private final Runnable wake;
  private final Map<Long, Open> open = new HashMap<>();
  private final Set<Long> closed = new HashSet<>();

  /** Farewells for communicators that this rank is still creating, by identity and rank. */
  private final Map<Long, Map<Integer, Farewell>> early = new HashMap<>();

  private final Set<Integer> departed = new HashSet<>();

  /** What this rank has not told the others, and will when it leaves the job. */
  private final List<LastWord> untold = new ArrayList<>();

  Audits(Control control, Runnable wake) {
    this.control = control;
    this.wake = wake;
  }

  void listen() {
    control.onMessage(TOPIC, this::receive);
    control.onDeparture(this::depart);
  }

  /**
   * Starts answering for a communicator.
   *
   * @param busy tells whether it has unfinished calls
   */
  synchronized Audit open(Members members, BooleanSupplier busy) {
    long id = members.id();
    Audit audit =
        new Audit(
            members,
            new Ledger(members.size()),
            about -> tell(members, header(Kind.QUESTION, id).putLong(about)));
    open.put(id, new Open(audit, busy));
    departed.forEach(rank -> audit.left(rank, Farewell.NEVER_JOINED));
    early.getOrDefault(id, Map.of()).forEach(audit::left);
    early.remove(id);
    return audit;
  }

  /** Tells the other members that this rank will start no more calls. */
  void announce(Audit audit) {
    Members members = audit.members();
    tell(members, audit.ledger().farewell(false).write(header(Kind.FAREWELL, members.id())));
  }

  /** Stops answering for a communicator. */
  synchronized void close(Audit audit, boolean announced) {
    long id = audit.members().id();
    open.remove(id);
    closed.add(id);
    if (!announced) {
      untold.add(new LastWord(id, audit.ledger().farewell(false)));
    }
  }

  private void tell(Members members, Encoder message) {
    byte[] bytes = message.toBytes();
    members.others().forEach(rank -> control.send(rank, TOPIC, bytes));
  }

  private static Encoder header(Kind kind, long communicator) {
    return new Encoder().putEnum(kind).putLong(communicator);
  }

  private synchronized void receive(int from, byte[] payload) {
    Decoder in = new Decoder(payload);
    Kind kind = in.getEnum(Kind.class);
    long id = in.getLong();
    Open known = open.get(id);
    if (kind == Kind.FAREWELL) {
      left(from, new LastWord(id, Farewell.read(in)));
    } else if (known != null && kind == Kind.QUESTION) {
      long about = in.getLong();
      Encoder answer = known.audit.answer(about).write(header(Kind.ANSWER, id).putLong(about));
      control.send(from, TOPIC, answer.toBytes());
    } else if (known != null) {
      known.audit.answered(from, in.getLong(), Account.read(in));
      wake.run();
    }
  }

  private void left(int rank, LastWord word) {
    Open known = open.get(word.communicator);
    if (known != null) {
      known.audit.left(rank, word.farewell);
      wake.run();
    } else if (!closed.contains(word.communicator)) {
      early.computeIfAbsent(word.communicator, id -> new HashMap<>()).put(rank, word.farewell);
    }
  }

  /** Returns what to tell the others on leaving the job. */
  synchronized byte[] lastWords() {
    List<LastWord> words = new ArrayList<>(untold);
    open.forEach(
        (id, each) ->
            words.add(new LastWord(id, each.audit.ledger().farewell(each.busy.getAsBoolean()))));
    return new Encoder()
        .putList(words, (out, word) -> word.farewell.write(out.putLong(word.communicator)))
        .toBytes();
  }

  private synchronized void depart(Departure departure) {
    int rank = departure.rank();
    byte[] words = departure.farewell();
    if (words.length > 0) {
      new Decoder(words)
          .getList(in -> new LastWord(in.getLong(), Farewell.read(in)))
          .forEach(word -> left(rank, word));
    }
    departed.add(rank);
    for (Open each : open.values()) {
      if (!each.audit.hasLeft(rank)) {
        each.audit.left(rank, Farewell.NEVER_JOINED);
      }
    }
    wake.run();
  }
}
