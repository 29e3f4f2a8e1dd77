package org.dl4jdist.collectives.engine;

import java.util.List;
import java.util.function.Supplier;
import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.Communicator;
import org.dl4jdist.collectives.algorithm.Planner;
import org.dl4jdist.collectives.algorithm.Schedule;
import org.dl4jdist.collectives.executor.DeviceExecutor;
import org.dl4jdist.collectives.executor.Task;
import org.dl4jdist.collectives.executor.cuda.CudaExecutor;
import org.dl4jdist.collectives.executor.host.HostExecutor;
import org.dl4jdist.collectives.transport.FifoShape;
import org.jspecify.annotations.Nullable;

/**
 * Turns one communicator's calls into jobs, in order: signs and plans each, and gives it to the
 * executor for its memory. The communicator lets one thread at a time do so.
 */
final class Dispatcher {
  private final Engine engine;
  private final Communicator communicator;
  private final Audit audit;
  private final Backlog backlog;
  private final Planner planner;
  private final Membership group;
  private final HostExecutor host;
  private volatile @Nullable DeviceExecutor device;

  Dispatcher(
      Engine engine,
      Communicator communicator,
      Audit audit,
      Backlog backlog,
      Planner planner,
      FifoShape shape) {
    this.engine = engine;
    this.communicator = communicator;
    this.audit = audit;
    this.backlog = backlog;
    this.planner = planner;
    group = new Membership(engine, audit);
    host = new HostExecutor(group, shape);
  }

  Job job(Call call) {
    if (!call.operation().isPointToPoint()) {
      return collective(call);
    }
    if (!call.device().isHost()) {
      return deviceMessages(List.of(call));
    }
    audit.ledger().count(call);
    return job(host.message(call), new Job.Messages(List.of(call)), null);
  }

  Job deviceMessages(List<Call> calls) {
    DeviceExecutor executor = device(calls.get(0));
    calls.forEach(audit.ledger()::count);
    Job.Purpose purpose = new Job.Messages(calls);
    return job(launch(purpose, () -> executor.launchMessages(calls)), purpose, null);
  }

  private Job collective(Call call) {
    Task task;
    Job.Collective purpose;
    // What can refuse the call comes before signing, so that a refused call leaves no trace.
    if (call.device().isHost()) {
      Schedule schedule = planner.plan(call).schedule();
      purpose = new Job.Collective(call, audit.ledger().sign(call));
      task = host.collective(call, schedule, purpose.signature().digest());
    } else {
      DeviceExecutor executor = device(call);
      purpose = new Job.Collective(call, audit.ledger().sign(call));
      long digest = purpose.signature().digest();
      task = launch(purpose, () -> executor.launch(call, digest));
    }
    return job(task, purpose, backlog.lastCollective());
  }

  private Job job(Task task, Job.Purpose purpose, @Nullable Job previous) {
    return backlog.add(new Job(engine.progress, task, audit, purpose, previous));
  }

  private Task launch(Job.Purpose purpose, Supplier<Task> launcher) {
    group.launching = purpose;
    try {
      return launcher.get();
    } catch (RuntimeException e) {
      throw engine.progress.report(engine.control.abort(e));
    } finally {
      group.launching = null;
    }
  }

  /** Returns the executor for a call on GPU memory, ready for that call. */
  DeviceExecutor device(Call call) {
    DeviceExecutor executor = device;
    if (executor == null) {
      int node = communicator.nodeOf(communicator.rank());
      executor =
          new CudaExecutor(
              communicator,
              group,
              call.device(),
              engine.control.settings(),
              rank -> engine.control.peers().get(rank).node() == node);
      device = executor;
      // A failure may have come before there was an executor to hear of it.
      if (engine.control.failure() != null) {
        executor.abort();
      }
    }
    executor.prepare(call);
    return executor;
  }

  long bytesSent() {
    DeviceExecutor executor = device;
    return host.bytesSent() + (executor == null ? 0 : executor.bytesSent());
  }

  void abortKernels() {
    DeviceExecutor executor = device;
    if (executor != null) {
      executor.abort();
    }
  }

  /** Frees the executors. Only the driving thread calls this. */
  void close() {
    host.close();
    DeviceExecutor executor = device;
    if (executor != null) {
      if (engine.control.failure() != null) {
        executor.abort();
      }
      executor.close();
    }
  }
}
