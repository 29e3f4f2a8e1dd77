package org.dl4jdist.collectives.engine;

import static java.util.Objects.requireNonNull;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.dl4jdist.collectives.CallMismatchException;
import org.dl4jdist.collectives.Communicator;
import org.dl4jdist.collectives.DistributedException;
import org.dl4jdist.collectives.algorithm.Place;
import org.dl4jdist.collectives.algorithm.Planner;
import org.dl4jdist.collectives.control.Control;
import org.dl4jdist.collectives.control.Peer;
import org.dl4jdist.collectives.control.Survey;
import org.dl4jdist.collectives.memory.Linux;
import org.dl4jdist.collectives.settings.Settings;
import org.dl4jdist.collectives.settings.Variable;
import org.dl4jdist.collectives.transport.Connector;
import org.dl4jdist.collectives.transport.FifoShape;
import org.dl4jdist.collectives.transport.SelectorReactor;

/** What the world and the groups split from it share on one rank. */
final class Engine {
  private static final String PLACE = "place";

  final Control control;
  final Connector connector;
  final Progress progress;
  final Audits audits;
  private final SelectorReactor reactor;
  private final List<Place> places;
  private final List<EngineCommunicator> communicators = new CopyOnWriteArrayList<>();
  private final AtomicLong bytesSentByClosed = new AtomicLong();

  private Engine(Control control, Optional<Linux> linux) {
    this.control = control;
    places = control.peers().stream().map(Engine::placeOf).toList();
    var transports = Transports.open(control, linux);
    reactor = new SelectorReactor(control);
    connector = new Connector(control, reactor, transports);
    progress = new Progress(control, reactor, connector, isCrowded(control, linux));
    audits = new Audits(control, reactor::wake);
  }

  /** Joins a job, and returns the communicator of all its ranks. */
  static Communicator join(Settings settings) {
    Optional<Linux> linux = Linux.load(!settings.get(Variable.PORTABLE));
    Place own = onNode("", Place.onHost("", settings), Transports.sharesMemory(settings, linux));
    Control control = Control.join(settings, Map.of(PLACE, own.encode()));
    try {
      return new Engine(control, linux).start();
    } catch (RuntimeException | Error e) {
      control.abort(e);
      control.close();
      throw e;
    }
  }

  private static Place placeOf(Peer peer) {
    Place place = Place.decode(requireNonNull(peer.card().get(PLACE)));
    return onNode(Integer.toString(peer.node()), place, place.sharesMemory());
  }

  private static Place onNode(String node, Place place, boolean sharesMemory) {
    return new Place(node, sharesMemory, place.numaNode(), place.gpu(), place.machine());
  }

  private static boolean isCrowded(Control control, Optional<Linux> linux) {
    String host = control.peers().get(control.rank()).host();
    long ranks = control.peers().stream().filter(peer -> peer.host().equals(host)).count();
    return ranks > linux.map(Linux::onlineCores).orElse(Runtime.getRuntime().availableProcessors());
  }

  private Communicator start() {
    List<Integer> everyone = IntStream.range(0, control.size()).boxed().toList();
    Communicator world =
        open(
            new Members(Members.WORLD, everyone, control.rank()),
            new Planner(places, control.rank(), control.settings()));
    audits.listen();
    control.farewell(
        () -> {
          awaitLastSlots();
          return audits.lastWords();
        });
    control.publish(Survey.CALL, progress::waitingIn);
    control.publish(Survey.WAITED_NANOS, progress::waitedNanos);
    control.onFailure(
        failure -> {
          communicators.forEach(EngineCommunicator::abortKernels);
          reactor.wake();
        });
    return world;
  }

  /**
   * A call may end here before the network has taken its last slots. A JVM that exits without
   * closing must still send them, or its peers would lose the end of a call that it completed.
   */
  private void awaitLastSlots() {
    long start = System.nanoTime();
    long limit = TimeUnit.NANOSECONDS.convert(control.settings().timeout());
    while (reactor.hasBacklog()
        && communicators.stream().noneMatch(EngineCommunicator::hasPendingCalls)
        && control.failure() == null
        && System.nanoTime() - start < limit) {
      LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(1));
    }
  }

  EngineCommunicator open(Members members, Planner planner) {
    List<Place> own = members.worldRanks().stream().map(places::get).toList();
    FifoShape shape = Transports.shape(own, control.settings());
    EngineCommunicator communicator = new EngineCommunicator(this, members, planner, shape);
    communicators.add(communicator);
    return communicator;
  }

  void wake() {
    reactor.wake();
  }

  long bytesSent() {
    return bytesSentByClosed.get()
        + communicators.stream().mapToLong(EngineCommunicator::ownBytesSent).sum();
  }

  /** Closes one communicator or, if it is the world, all of them and the engine. */
  void close(EngineCommunicator asked, boolean world) {
    progress.checkMayWait();
    List<EngineCommunicator> closing =
        (world ? communicators : List.of(asked)).stream().filter(c -> c.refuseCalls()).toList();
    if (closing.isEmpty()) {
      return;
    }
    // Ranks that wait for a call which this one will never make must hear of it before this one
    // waits for them. If it need not wait, leaving the job tells them at less cost.
    boolean announced = !world || closing.stream().anyMatch(EngineCommunicator::mustWaitToClose);
    boolean finished = true;
    try {
      if (announced) {
        closing.forEach(communicator -> audits.announce(communicator.audit()));
      }
      for (EngineCommunicator communicator : closing) {
        finished &= communicator.finishCalls();
      }
    } finally {
      progress.exclusively(() -> release(closing, announced, world));
      if (world) {
        control.close();
      }
    }
    DistributedException failure = control.failure();
    boolean concernsCaller =
        failure instanceof CallMismatchException || !finished || progress.hasFailedCalls();
    if (failure != null && concernsCaller && !progress.hasReported()) {
      throw progress.report(failure);
    }
  }

  private void release(List<EngineCommunicator> closing, boolean announced, boolean world) {
    for (EngineCommunicator communicator : closing) {
      communicators.remove(communicator);
      bytesSentByClosed.addAndGet(communicator.ownBytesSent());
      communicator.release();
      audits.close(communicator.audit(), announced);
    }
    if (world) {
      progress.stop();
      connector.close();
      reactor.close();
    } else {
      reactor.poll();
    }
  }
}
