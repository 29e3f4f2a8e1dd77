package org.dl4jdist.collectives.control;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.dl4jdist.collectives.rendezvous.Host;

/** What one rank answers in a {@link Survey}. */
final class Facts {
  private static final int MAX_FRAMES = 64;

  private final Map<String, Supplier<?>> published = new ConcurrentHashMap<>();

  Facts(Thread owner) {
    published.put(Survey.STACK, () -> stack(owner));
    published.put(Survey.MEMORY_BYTES, Facts::memoryBytes);
    published.put(Survey.CLOCK_NANOS, System::nanoTime);
    published.put(Survey.HOST, Host::name);
  }

  void publish(String name, Supplier<?> value) {
    published.put(name, value);
  }

  Map<String, String> read() {
    Map<String, String> facts = new TreeMap<>();
    published.forEach((name, value) -> facts.put(name, String.valueOf(value.get())));
    return facts;
  }

  private static String stack(Thread thread) {
    return Arrays.stream(thread.getStackTrace())
        .limit(MAX_FRAMES)
        .map(frame -> "\tat " + frame)
        .collect(Collectors.joining("\n"));
  }

  /** The resident size where the system tells it, since arrays live outside the Java heap. */
  private static long memoryBytes() {
    long heap = Runtime.getRuntime().totalMemory();
    try {
      return Files.readAllLines(Path.of("/proc/self/status")).stream()
          .filter(line -> line.startsWith("VmRSS:"))
          .map(line -> 1024 * Long.parseLong(line.replaceAll("\\D", "")))
          .findFirst()
          .orElse(heap);
    } catch (IOException e) {
      return heap;
    }
  }
}
