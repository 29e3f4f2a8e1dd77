package org.dl4jdist.collectives.transport;

import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;
import org.dl4jdist.collectives.control.Control;
import org.dl4jdist.collectives.memory.Memory;
import org.dl4jdist.collectives.memory.Region;
import org.dl4jdist.collectives.settings.Settings;
import org.dl4jdist.collectives.transport.RankPair.Pipe;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

/** What every transport promises. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
public abstract class TransportContract {
  protected static final FifoShape SHAPE = new FifoShape(4, 32 << 10);
  private static final int[] SIZES = {0, 1, 95, 96, 97, 4096, 4097, 8192, 32_767, 32_768};

  protected RankPair pair;

  protected abstract Transport open(Control control);

  @BeforeAll
  void join() {
    pair = new RankPair(Settings.defaults(), control -> List.of(open(control)));
  }

  @AfterAll
  void leave() {
    pair.close();
  }

  @Test
  void messagesOfEverySizeArriveWholeAndInOrderAsTheSlotsWrap() {
    Pipe pipe = pair.connect(0, SHAPE);
    for (int first = 0; first < 5 * SIZES.length; first += 3) {
      for (int n = first; n < first + 3; n++) {
        send(pipe, n, SIZES[n % SIZES.length]);
      }
      for (int n = first; n < first + 3; n++) {
        expect(pipe, n, SIZES[n % SIZES.length]);
      }
    }
    assertThat(pipe.receiver().hasMessage()).isFalse();
  }

  @Test
  void aReceiverThatFallsBehindHoldsTheSenderBackAndLosesNothing() {
    Pipe pipe = pair.connect(1, SHAPE);
    int sent = 0;
    while (pipe.sender().hasRoom()) {
      assertThat(sent).as("slots sent with no receiver").isLessThan(10_000);
      send(pipe, sent++, SHAPE.slotBytes());
    }
    assertThat(sent).isGreaterThanOrEqualTo(SHAPE.slots());
    for (int n = 0; n < sent; n++) {
      expect(pipe, n, SHAPE.slotBytes());
    }
    pair.until(pipe.sender()::hasRoom);
  }

  @Test
  void memoryMayChangeOnceItIsNoLongerBorrowed() {
    Pipe pipe = pair.connect(0, SHAPE);
    int bytes = SHAPE.slotBytes();
    try (Region memory = Region.allocate(bytes)) {
      Runnable undo = pair.rank(0).connector().register(memory.address(), bytes);
      for (int n = 0; n < 3; n++) {
        Memory.write(memory.address(), pattern(n, bytes), bytes);
        assertThat(pipe.sender().send(memory.address(), bytes, n)).isEqualTo(borrows());
        pair.until(() -> !pipe.sender().borrows(memory.address() + 5, 1));
      }
      undo.run();
    }
    for (int n = 0; n < 3; n++) {
      expect(pipe, n, bytes);
    }
  }

  /** Returns whether the transport sends registered memory with no copy. */
  protected abstract boolean borrows();

  @Test
  void repliesInTheMemoryOfTheirMessagesKeepBothDirectionsIntact() {
    List<Pipe> pipes = List.of(pair.connect(0, SHAPE), pair.connect(1, SHAPE));
    for (int way = 0; way < 2; way++) {
      Connection out = pipes.get(way).sender().connection();
      Connection in = pipes.get(1 - way).receiver().connection();
      out.pairWith(in);
      in.pairWith(out);
    }
    Random random = new Random(1);
    int[] sent = new int[2];
    int[] received = new int[2];
    for (int turn = 0; turn < 300; turn++) {
      int way = random.nextInt(2);
      Pipe pipe = pipes.get(way);
      if (random.nextBoolean() && sent[way] - received[way] < SHAPE.slots()) {
        send(pipe, sent[way], SIZES[sent[way]++ % 7]);
      } else if (received[way] < sent[way]) {
        pair.until(pipe.receiver()::hasMessage);
        if (pipes.get(1 - way).sender().hasRoom()) {
          pipe.receiver().passTo(pipes.get(1 - way).sender());
        }
        consume(pipe.receiver(), received[way], SIZES[received[way]++ % 7]);
      }
    }
  }

  @Test
  void aMessageWakesAReceiverThatSleeps() {
    Pipe pipe = pair.connect(0, SHAPE);
    RankPair.Rank sleeper = pair.rank(1);
    do {
      sleeper.reactor().poll();
      assertThat(pipe.receiver().hasMessage()).isFalse();
    } while (sleeper.connector().prepareToSleep());
    send(pipe, 1, 8);
    long start = System.nanoTime();
    sleeper.reactor().sleep(MINUTES.toNanos(2));
    assertThat(System.nanoTime() - start).isLessThan(MINUTES.toNanos(2));
    expect(pipe, 1, 8);
  }

  protected final void send(Pipe pipe, int number, int bytes) {
    pair.until(pipe.sender()::hasRoom);
    Memory.write(pipe.sender().payload(bytes), pattern(number, bytes), bytes);
    pipe.sender().publish(bytes, number);
  }

  protected final void expect(Pipe pipe, int number, int bytes) {
    pair.until(pipe.receiver()::hasMessage);
    consume(pipe.receiver(), number, bytes);
  }

  private static void consume(Receiver receiver, int number, int bytes) {
    assertThat(receiver.signature()).isEqualTo(number);
    assertThat(receiver.bytes()).isEqualTo(bytes);
    byte[] payload = new byte[bytes];
    Memory.read(receiver.payload(), payload, bytes);
    assertThat(payload).isEqualTo(pattern(number, bytes));
    receiver.release();
  }

  private static byte[] pattern(int number, int bytes) {
    byte[] pattern = new byte[bytes];
    new SplittableRandom(number).nextBytes(pattern);
    return pattern;
  }
}
