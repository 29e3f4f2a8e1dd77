package org.dl4jdist.collectives.executor.cuda;

import static java.util.Objects.requireNonNull;

import java.util.EnumMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntPredicate;
import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.Communicator;
import org.dl4jdist.collectives.Device;
import org.dl4jdist.collectives.algorithm.Plan;
import org.dl4jdist.collectives.algorithm.Planner;
import org.dl4jdist.collectives.algorithm.Protocol;
import org.dl4jdist.collectives.algorithm.Schedule;
import org.dl4jdist.collectives.cuda.Cuda;
import org.dl4jdist.collectives.cuda.Event;
import org.dl4jdist.collectives.cuda.Stream;
import org.dl4jdist.collectives.executor.DeviceExecutor;
import org.dl4jdist.collectives.executor.Group;
import org.dl4jdist.collectives.executor.Task;
import org.dl4jdist.collectives.settings.Log;
import org.dl4jdist.collectives.settings.Settings;
import org.dl4jdist.collectives.settings.Variable;
import org.dl4jdist.collectives.transport.Lane;
import org.jspecify.annotations.Nullable;

/**
 * Runs one communicator's calls on one GPU. Its collectives share a stream of their own, so they
 * run in order, and beside whatever the caller's stream does next.
 */
public final class CudaExecutor implements DeviceExecutor {
  /** One block cannot fill a link between GPUs. */
  private static final int MESSAGE_CHANNELS = 4;

  private final Communicator communicator;
  private final Settings settings;
  private final Wiring wiring;
  private final KernelQueue queue;
  private final Messages messages;
  private final Event inputReady;
  private final IdentityHashMap<Schedule, Map<Protocol, Program>> programs =
      new IdentityHashMap<>();
  private @Nullable Planner planner;

  /**
   * Opens a device, with no help from the other ranks.
   *
   * @param isOnThisNode tells whether a rank of the world shares this rank's node
   * @throws org.dl4jdist.collectives.cuda.CudaException if the device cannot be used
   */
  public CudaExecutor(
      Communicator communicator,
      Group group,
      Device device,
      Settings settings,
      IntPredicate isOnThisNode) {
    this.communicator = communicator;
    this.settings = settings;
    wiring = Wiring.of(group, Cuda.gpu(device), settings, isOnThisNode);
    queue = new KernelQueue(wiring, Lane.Use.DEVICE_COLLECTIVES);
    inputReady = new Event(wiring.gpu());
    int channels = settings.get(Variable.MAX_NCHANNELS).orElse(MESSAGE_CHANNELS);
    messages = new Messages(wiring, Math.min(channels, MESSAGE_CHANNELS));
    settings.log(Log.Subsystem.INIT).info("using {} at {}", wiring.gpu(), wiring.gpu().busId());
  }

  @Override
  public void prepare(Call call) {
    if (!call.device().equals(wiring.gpu().device())) {
      throw new IllegalArgumentException(
          "Rank %d cannot run %s on %s: the group is using %s. Split off a group for each GPU."
              .formatted(communicator.rank(), call, call.device(), wiring.gpu().device()));
    }
    if (planner == null && !call.operation().isPointToPoint()) {
      planner = Seats.plan(communicator, wiring.gpu(), settings);
      wiring.cards().follow(planner);
    }
  }

  @Override
  public Task launch(Call call, long signature) {
    Plan plan = requireNonNull(planner, "the call was not prepared").plan(call);
    Program program =
        programs
            .computeIfAbsent(plan.schedule(), schedule -> new EnumMap<>(Protocol.class))
            .computeIfAbsent(plan.choice().protocol(), protocol -> compile(plan, call));
    inputReady.record(Stream.of(wiring.gpu(), call.stream()));
    queue.waitFor(inputReady);
    return queue.launch(program, call, signature);
  }

  private Program compile(Plan plan, Call call) {
    Protocol protocol = plan.choice().protocol();
    wiring.group().await(queue.connect(plan.schedule(), protocol));
    return queue.compile(plan.schedule(), protocol, call.operation());
  }

  @Override
  public Task launchMessages(List<Call> calls) {
    return messages.submit(calls);
  }

  @Override
  public long bytesSent() {
    return queue.bytesSent() + messages.bytesSent();
  }

  @Override
  public void abort() {
    queue.status().abort();
    messages.abort();
  }

  @Override
  public void close() {
    abort();
    inputReady.close();
    messages.close();
    queue.close();
  }
}
