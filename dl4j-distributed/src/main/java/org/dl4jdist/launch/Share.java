package org.dl4jdist.launch;

import com.sun.management.OperatingSystemMXBean;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;

/**
 * One rank's part of a machine. Left alone, every JVM would size its threads and its memory as if
 * it had the whole.
 */
record Share(int threads, long bytes) {
  private static final long SMALLEST_HEAP = 256L << 20;

  /** Divides what this process may use, which in a container is the container's limit. */
  static Share ofThisMachine(int ranks) {
    var system = (OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
    return of(Runtime.getRuntime().availableProcessors(), system.getTotalMemorySize(), ranks);
  }

  static Share of(int cores, long memory, int ranks) {
    return new Share(Math.max(1, cores / ranks), memory / ranks);
  }

  /** Returns JVM flags for whatever the user's own flags, given as one text, leave open. */
  List<String> jvmFlags(String userFlags) {
    List<String> flags = new ArrayList<>();
    if (!has(userFlags, "-Xm[xs]|-XX:Max(HeapSize|RAM)")) {
      flags.add("-Xmx" + (Math.max(SMALLEST_HEAP, bytes / 4) >> 20) + "m");
    }
    if (!has(userFlags, "-XX:\\+Use\\w+GC\\b|GCThreads=")) {
      flags.add(threads <= 2 ? "-XX:+UseSerialGC" : "-XX:ParallelGCThreads=" + threads);
    }
    // With no core to spare, optimizing code that is hot only during the start slows the start.
    // These are four times the JVM's own thresholds, which code that stays hot soon passes.
    if (threads == 1 && !has(userFlags, "-XX:Tier4|CompileThreshold")) {
      flags.add("-XX:Tier4InvocationThreshold=20000");
      flags.add("-XX:Tier4MinInvocationThreshold=2400");
      flags.add("-XX:Tier4CompileThreshold=60000");
    }
    // Arrays live outside the heap, so they get the rest.
    if (!has(userFlags, "javacpp\\.max[bB]ytes=")) {
      flags.add("-Dorg.bytedeco.javacpp.maxbytes=" + (bytes - bytes / 4));
    }
    // That limit would count shared memory once for each rank, and reads /proc on each allocation.
    if (!has(userFlags, "javacpp\\.max[pP]hysical[bB]ytes=")) {
      flags.add("-Dorg.bytedeco.javacpp.maxphysicalbytes=0");
    }
    return flags;
  }

  private static boolean has(String flags, String pattern) {
    return Pattern.compile(pattern).matcher(flags).find();
  }
}
