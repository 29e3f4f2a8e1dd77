package org.dl4jdist.launch;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.function.Consumer;

/** Hands on a child's output in whole lines, so that ranks never cut into each other's. */
final class Pump {
  /** A longer line is handed on in pieces. */
  static final int MAX_LINE_BYTES = 1 << 20;

  /** A grandchild may hold the pipe open for ever. */
  private static final long DRAIN_MILLIS = 10_000;

  private final Thread thread;

  /** Starts to read. Each line is bytes in the child's own encoding, and ends in a newline. */
  Pump(InputStream from, Consumer<byte[]> lines) {
    thread = new Thread(() -> run(from, lines), "dl4j-dist-output");
    thread.setDaemon(true);
    thread.start();
  }

  /** Returns a sink that writes each line behind a prefix. */
  static Consumer<byte[]> to(PrintStream stream, String prefix) {
    return line -> {
      var whole = new ByteArrayOutputStream();
      whole.writeBytes(prefix.getBytes(StandardCharsets.UTF_8));
      whole.writeBytes(line);
      stream.write(whole.toByteArray(), 0, whole.size());
      stream.flush();
    };
  }

  void drain() throws InterruptedException {
    thread.join(DRAIN_MILLIS);
  }

  private static void run(InputStream from, Consumer<byte[]> lines) {
    var line = new ByteArrayOutputStream();
    try (from) {
      for (int next = from.read(); next >= 0; next = from.read()) {
        if (next != '\n') {
          line.write(next);
        }
        if (next == '\n' || line.size() >= MAX_LINE_BYTES) {
          emit(line, lines);
        }
      }
    } catch (IOException e) {
      // The pipe ends with the child, whose exit status says the rest.
    }
    if (line.size() > 0) {
      emit(line, lines);
    }
  }

  private static void emit(ByteArrayOutputStream line, Consumer<byte[]> lines) {
    line.write('\n');
    lines.accept(line.toByteArray());
    line.reset();
  }
}
