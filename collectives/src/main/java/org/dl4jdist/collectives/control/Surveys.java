package org.dl4jdist.collectives.control;

import java.io.IOException;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.dl4jdist.collectives.wire.Decoder;
import org.dl4jdist.collectives.wire.Encoder;

/** Asks the ranks for their facts, and answers when asked. Used on the control thread only. */
final class Surveys {
  static final Duration OBSERVER_WAIT = Duration.ofSeconds(2);
  private static final String ASK = "control/ask";
  private static final String TELL = "control/tell";

  private record Open(Map<Integer, Map<String, String>> answers, Consumer<Survey> done) {}

  private final EventLoop loop;
  private final Member member;
  private final Map<Long, Open> open = new HashMap<>();
  private long nextId;

  Surveys(EventLoop loop, Member member) {
    this.loop = loop;
    this.member = member;
  }

  void start() {
    member.onMessage(
        ASK,
        (from, payload) -> {
          Encoder answer = new Encoder().putLong(new Decoder(payload).getLong());
          member.send(from, TELL, answer.putMap(member.facts(), Encoder::putString).toBytes());
        });
    member.onMessage(TELL, (from, payload) -> note(from, new Decoder(payload)));
    member.onDeparture(departure -> List.copyOf(open.keySet()).forEach(this::concludeIfComplete));
  }

  void ask(Duration wait, Consumer<Survey> done) {
    long id = nextId++;
    open.put(id, new Open(new TreeMap<>(), done));
    byte[] question = new Encoder().putLong(id).toBytes();
    IntStream.range(0, member.size()).forEach(rank -> member.send(rank, ASK, question));
    loop.after(wait, () -> conclude(id));
  }

  /** Sends one survey down a socket and closes it. */
  void report(SocketChannel observer) {
    var link =
        new Link(
            loop,
            new Link.Receiver() {
              @Override
              public void frame(Link from, Decoder frame) {}

              @Override
              public void ended(Link from, IOException cause) {}
            });
    link.attach(observer);
    ask(
        OBSERVER_WAIT,
        survey -> {
          link.send(write(survey));
          link.finish();
        });
  }

  private void note(int from, Decoder answer) {
    long id = answer.getLong();
    Open survey = open.get(id);
    if (survey != null) {
      survey.answers().put(from, answer.getMap(Decoder::getString));
      concludeIfComplete(id);
    }
  }

  private void concludeIfComplete(long id) {
    Open survey = open.get(id);
    if (survey != null && silent(survey).isEmpty()) {
      conclude(id);
    }
  }

  private void conclude(long id) {
    Open survey = open.remove(id);
    if (survey == null) {
      return;
    }
    // Our own question goes through the coordinator too, so no answer at all points at that.
    boolean cutOff = survey.answers().isEmpty() && member.hub() != member.rank();
    survey.answers().computeIfAbsent(member.rank(), own -> member.facts());
    survey
        .done()
        .accept(new Survey(survey.answers(), cutOff ? List.of(member.hub()) : silent(survey)));
  }

  private List<Integer> silent(Open survey) {
    return IntStream.range(0, member.size())
        .filter(rank -> !survey.answers().containsKey(rank) && !member.hasLeft(rank))
        .boxed()
        .toList();
  }

  static Encoder write(Survey survey) {
    return new Encoder()
        .putList(
            survey.answers().entrySet(),
            (out, it) -> out.putInt(it.getKey()).putMap(it.getValue(), Encoder::putString))
        .putList(survey.silent(), Encoder::putInt);
  }

  static Survey read(Decoder in) {
    Map<Integer, Map<String, String>> answers = new TreeMap<>();
    in.getList(each -> Map.entry(each.getInt(), each.getMap(Decoder::getString)))
        .forEach(answer -> answers.put(answer.getKey(), answer.getValue()));
    return new Survey(answers, in.getList(Decoder::getInt));
  }
}
