package org.dl4jdist.notebook;

import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.dl4jdist.launch.Terminal;
import org.jspecify.annotations.Nullable;

/**
 * Shows the children's output and pictures, one thing at a time because a kernel's socket is not
 * thread-safe, and nothing once closed because it would land in another cell.
 */
final class Screen implements AutoCloseable {
  private static final long POLL_MILLIS = 250;

  private final Path pictures;
  private final Map<Path, Kernel.Picture> shown = new HashMap<>();
  private final ScheduledExecutorService poller = Executors.newSingleThreadScheduledExecutor();
  private boolean closed;

  Screen(Path pictures) {
    this.pictures = pictures;
    var unused =
        poller.scheduleWithFixedDelay(this::showPictures, 0, POLL_MILLIS, TimeUnit.MILLISECONDS);
  }

  Terminal terminal() {
    return new Terminal(relayTo(System.out), relayTo(System.err), false);
  }

  private PrintStream relayTo(PrintStream target) {
    return new PrintStream(target) {
      @Override
      public void write(byte[] line, int from, int length) {
        synchronized (Screen.this) {
          if (!closed) {
            target.write(line, from, length);
            target.flush();
          }
        }
      }

      @Override
      public void flush() {}

      /** The launcher's own word is the failure, which the caller gets as an exception. */
      @Override
      public void println(@Nullable String report) {}
    };
  }

  synchronized void showPictures() {
    if (closed) {
      return;
    }
    try (DirectoryStream<Path> files = Files.newDirectoryStream(pictures, "*.svg")) {
      for (Path file : files) {
        shown.computeIfAbsent(file, name -> new Kernel.Picture()).show(Files.readString(file));
      }
    } catch (IOException replacedOrGone) {
      // The next look finds the newer picture, if the job is still running.
    }
  }

  @Override
  public synchronized void close() {
    closed = true;
    poller.shutdown();
  }
}
