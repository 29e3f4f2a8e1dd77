package org.dl4jdist.collectives.control;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.dl4jdist.collectives.DistributedException;
import org.dl4jdist.collectives.settings.Log;
import org.dl4jdist.collectives.settings.Settings;
import org.jspecify.annotations.Nullable;

/** What a rank keeps whether or not it has peers: its failure, its handlers and its way out. */
abstract sealed class BaseControl implements Control permits Member, Solo {
  private record Letter(int from, byte[] payload) {}

  private final Settings settings;
  private final List<Peer> peers;
  private final Facts facts;
  private final List<Consumer<DistributedException>> failureListeners = new ArrayList<>();
  private final Set<CompletableFuture<?>> promises = ConcurrentHashMap.newKeySet();
  private final Map<String, Handler> handlers = new HashMap<>();
  private final Map<String, List<Letter>> undelivered = new HashMap<>();
  private final List<Runnable> exitTasks = new CopyOnWriteArrayList<>();
  private final Thread exitHook = new Thread(this::exit, "dl4j-dist-exit");
  private final AtomicBoolean left = new AtomicBoolean();
  private volatile @Nullable DistributedException failure;

  BaseControl(Settings settings, List<Peer> peers, Thread owner) {
    this.facts = new Facts(owner);
    this.settings = settings;
    this.peers = peers;
  }

  /** Runs a task where handlers may run. */
  abstract void post(Runnable task);

  /** Tells the other ranks of this rank's first failure. */
  abstract void spread(DistributedException cause);

  /** Starts to leave the job. Called once. */
  abstract void leave(boolean closed);

  /** Waits until this rank has left. */
  abstract void awaitGone();

  @Override
  public final Settings settings() {
    return settings;
  }

  @Override
  public final List<Peer> peers() {
    return peers;
  }

  @Override
  public final void publish(String name, Supplier<?> value) {
    facts.publish(name, value);
  }

  final Map<String, String> facts() {
    return facts.read();
  }

  @Override
  public final void onMessage(String topic, Handler handler) {
    post(
        () -> {
          handlers.put(topic, handler);
          List<Letter> early = undelivered.remove(topic);
          if (early != null) {
            early.forEach(letter -> deliver(letter.from(), topic, letter.payload()));
          }
        });
  }

  final void deliver(int from, String topic, byte[] payload) {
    Handler handler = handlers.get(topic);
    if (handler == null) {
      undelivered.computeIfAbsent(topic, t -> new ArrayList<>()).add(new Letter(from, payload));
      return;
    }
    try {
      handler.receive(from, payload);
    } catch (RuntimeException e) {
      abort(e);
    }
  }

  @Override
  public final DistributedException abort(Throwable cause) {
    return fail(Failures.thrownBy(peers.get(rank()), cause), true);
  }

  /** Records a failure that the other ranks know of, or cannot be told of. */
  final void learn(DistributedException cause) {
    fail(cause, false);
  }

  private DistributedException fail(DistributedException cause, boolean tellOthers) {
    synchronized (failureListeners) {
      DistributedException first = failure;
      if (first != null) {
        return first;
      }
      // Queued before anyone can see the failure, so that it goes out ahead of their farewell.
      if (tellOthers) {
        spread(cause);
      }
      failure = cause;
    }
    settings.log(Log.Subsystem.INIT).info("The job has failed: {}", cause.getMessage());
    failureListeners.forEach(listener -> listener.accept(cause));
    breakPromises();
    return cause;
  }

  @Override
  public final @Nullable DistributedException failure() {
    return failure;
  }

  @Override
  public final void onFailure(Consumer<DistributedException> listener) {
    DistributedException known;
    synchronized (failureListeners) {
      known = failure;
      if (known == null) {
        failureListeners.add(listener);
        return;
      }
    }
    listener.accept(known);
  }

  /** Returns a future that fails when the job does, or when this rank leaves it. */
  @SuppressWarnings({"FutureReturnValueIgnored", "CollectionUndefinedEquality"}) // By identity.
  final <T> CompletableFuture<T> promise() {
    var promise = new CompletableFuture<T>();
    promises.add(promise);
    promise.whenComplete((value, cause) -> promises.remove(promise));
    if (failure != null || left.get()) {
      breakPromises();
    }
    return promise;
  }

  private void breakPromises() {
    DistributedException known = failure;
    var cause = known != null ? known : new DistributedException("The group is closed");
    promises.forEach(promise -> promise.completeExceptionally(cause));
  }

  @Override
  public final void beforeExit(Runnable task) {
    exitTasks.add(task);
  }

  /** Makes a JVM that ends without {@link #close} still leave in good order. */
  final void leaveOnExit() {
    try {
      Runtime.getRuntime().addShutdownHook(exitHook);
    } catch (IllegalStateException ignored) {
      // The JVM is ending already; if this rank is not closed in time, it is reported as dead.
    }
  }

  private void exit() {
    try {
      exitTasks.forEach(Runnable::run);
    } finally {
      end(false);
    }
  }

  @Override
  public final void close() {
    end(true);
    try {
      Runtime.getRuntime().removeShutdownHook(exitHook);
    } catch (IllegalStateException ignored) {
      // The hook is running, and finds that this rank has left.
    }
  }

  private void end(boolean closed) {
    if (left.compareAndSet(false, true)) {
      leave(closed);
      breakPromises();
    }
    awaitGone();
  }
}
