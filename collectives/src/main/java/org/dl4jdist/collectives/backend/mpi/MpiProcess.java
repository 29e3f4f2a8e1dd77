package org.dl4jdist.collectives.backend.mpi;

import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.dl4jdist.collectives.DistributedException;
import org.dl4jdist.collectives.backend.foreign.Libraries;
import org.dl4jdist.collectives.memory.Linux;
import org.dl4jdist.collectives.settings.Log;
import org.dl4jdist.collectives.settings.Settings;
import org.dl4jdist.collectives.settings.Variable;
import org.jspecify.annotations.Nullable;

/**
 * MPI's life in this process. It starts with the first group and ends with the JVM, since it cannot
 * start twice. A process that fails exits without finalising, which makes mpirun end the job.
 */
final class MpiProcess {
  private static final int THREAD_MULTIPLE = 3;
  private static final List<String> OPEN_MPI = List.of("libmpi.so.40", "libmpi.dylib");
  private static final List<String> MPICH = List.of("libmpi.so.12", "libmpich.so.12");

  private static @Nullable MpiProcess instance;

  final Mpi mpi;
  final Reductions reductions;
  private final Duration timeout;
  private final List<Runnable> exitTasks = new CopyOnWriteArrayList<>();
  private final List<Object> abandoned = new CopyOnWriteArrayList<>();

  private MpiProcess(Mpi mpi, Duration timeout) {
    this.mpi = mpi;
    this.reductions = new Reductions(mpi);
    this.timeout = timeout;
  }

  static synchronized MpiProcess start(Settings settings) {
    if (settings.size() > 1 && (settings.store().isPresent() || !hasProcessManager(settings))) {
      throw new DistributedException(
          ("The mpi backend needs its %d ranks to be processes that MPI started. Start them with"
                  + " mpirun or srun --mpi=pmix, or set DL4J_DIST_BACKEND=engine.")
              .formatted(settings.size()));
    }
    if (instance == null) {
      instance = initialise(settings);
    }
    if (!instance.abandoned.isEmpty()) {
      throw new DistributedException(
          "MPI cannot be used again in a process in which it has failed");
    }
    return instance;
  }

  private static boolean hasProcessManager(Settings settings) {
    return Stream.of("PMIX_RANK", "PMI_RANK", "PMI_ID", "OMPI_COMM_WORLD_RANK")
        .anyMatch(name -> settings.text(name).isPresent());
  }

  private static MpiProcess initialise(Settings settings) {
    // The JVM uses SIGSEGV for its null checks, and UCX's handlers would take that for a crash.
    Linux.load(true)
        .ifPresent(
            linux -> {
              linux.setEnvironment("UCX_ERROR_SIGNALS", "");
              linux.setEnvironment("UCX_DEBUG_SIGNO", "0");
            });
    List<String> names =
        switch (settings.placement().launcher()) {
          case OPEN_MPI -> OPEN_MPI;
          case MPICH -> MPICH;
          default -> Stream.concat(OPEN_MPI.stream(), MPICH.stream()).toList();
        };
    Mpi mpi =
        new Mpi(
            Libraries.load(
                settings,
                Variable.MPI_LIBRARY,
                names,
                "MPI_Get_library_version",
                Optional.of("mpirun")));
    MpiProcess process = new MpiProcess(mpi, settings.timeout());
    // An application that has started MPI itself also ends it.
    if (mpi.callForInt("MPI_Initialized") == 0) {
      mpi.call("MPI_Init_thread", null, null, THREAD_MULTIPLE, new int[1]);
      process.endWithJvm();
    }
    if (mpi.callForInt("MPI_Query_thread") < THREAD_MULTIPLE) {
      throw new DistributedException(
          mpi.version() + " does not give MPI_THREAD_MULTIPLE, which the mpi backend needs");
    }
    int size = mpi.callForInt("MPI_Comm_size", mpi.get(Constant.COMM_WORLD));
    if (size != settings.size()) {
      throw new DistributedException(
          ("The launcher started %d ranks but %s sees %d, so they are from different MPIs. Set %s"
                  + " to the libmpi that belongs to the launcher.")
              .formatted(settings.size(), mpi.version(), size, Variable.MPI_LIBRARY));
    }
    settings.log(Log.Subsystem.INIT).info("Using {}", mpi.version());
    return process;
  }

  private void endWithJvm() {
    Thread main = Thread.currentThread();
    Thread.UncaughtExceptionHandler earlier = main.getUncaughtExceptionHandler();
    main.setUncaughtExceptionHandler(
        (thread, failure) -> {
          abandon(failure);
          earlier.uncaughtException(thread, failure);
        });
    Runtime.getRuntime().addShutdownHook(new Thread(this::exit, "dl4j-dist-mpi-exit"));
  }

  void beforeExit(Runnable task) {
    exitTasks.add(task);
  }

  /** Gives up on MPI, and keeps alive whatever holds memory that it may still write to. */
  void abandon(Object holder) {
    abandoned.add(holder);
  }

  /** MPI_Finalize waits for all ranks with no deadline, so a barrier that has one goes first. */
  private void exit() {
    exitTasks.forEach(Runnable::run);
    if (abandoned.isEmpty()
        && await(mpi.callForHandle("MPI_Ibarrier", mpi.get(Constant.COMM_WORLD)), timeout)) {
      mpi.call("MPI_Finalize");
    }
  }

  /** Returns whether a request ended in time. */
  boolean await(Object request, Duration limit) {
    long start = System.nanoTime();
    byte[] status = new byte[Mpi.STATUS_BYTES];
    while (!mpi.test(request, status)) {
      if (System.nanoTime() - start > TimeUnit.NANOSECONDS.convert(limit)) {
        return false;
      }
      LockSupport.parkNanos(TimeUnit.MICROSECONDS.toNanos(200));
    }
    return true;
  }
}
