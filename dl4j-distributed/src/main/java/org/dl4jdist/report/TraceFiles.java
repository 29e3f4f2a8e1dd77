package org.dl4jdist.report;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import org.dl4jdist.collectives.settings.Log;

/**
 * A trace and the page beside it. Each write replaces them whole, and one that fails is a warning:
 * a full disk must not cost the run that was being looked at.
 */
final class TraceFiles implements AutoCloseable {
  /** Between two writes that nobody asked for lies this many times the length of one. */
  private static final int PAUSE = 200;

  /** Files belong to the process, whose models may all have been given the same one. */
  private static final Set<Path> IN_USE = ConcurrentHashMap.newKeySet();

  private final Path trace;
  private final RunLog log;
  private final Log messages;
  private final Thread atExit = new Thread(this::write, "dl4j-dist-trace");
  private long due = System.nanoTime();
  private long stepsWritten;
  private boolean closed;

  private interface Content {
    void writeTo(OutputStream out) throws IOException;
  }

  /** Takes the file, or one beside it if it is another group's or another open model's. */
  TraceFiles(Path file, int worldRank, RunLog log, Log messages) throws IOException {
    this.log = log;
    this.messages = messages;
    requireWritable(file);
    Path first = worldRank == 0 ? file : renamed(file, "-rank" + worldRank + ".json");
    Path free = first.toAbsolutePath().normalize();
    for (int model = 2; !IN_USE.add(free); model++) {
      free = renamed(first, "-" + model + ".json").toAbsolutePath().normalize();
    }
    trace = free;
    Runtime.getRuntime().addShutdownHook(atExit);
  }

  static void requireWritable(Path file) throws IOException {
    requireReplaceable(file);
    if (page(file).equals(file)) {
      throw new IOException(
          "Cannot write the trace to %s: the report takes that name. Let the trace's end in .json."
              .formatted(file));
    }
    requireReplaceable(page(file));
  }

  private static void requireReplaceable(Path file) throws IOException {
    String refusal = "Cannot write the trace to " + file + ": ";
    Path folder = file.toAbsolutePath().getParent();
    if (Files.exists(file) && !(Files.isRegularFile(file) && Files.isWritable(file))) {
      throw new IOException(refusal + "it is not a file that can be replaced.");
    }
    if (folder == null || !Files.isDirectory(folder)) {
      throw new IOException(refusal + "there is no directory " + folder + ".");
    }
    try {
      Files.delete(Files.createFile(draft(followed(file))));
    } catch (IOException e) {
      throw new IOException(refusal + "no file can be made in " + folder + ".", e);
    }
  }

  private static Path page(Path trace) {
    return renamed(trace, ".html");
  }

  private static Path renamed(Path file, String ending) {
    String name = String.valueOf(file.getFileName());
    int dot = name.lastIndexOf('.');
    return file.resolveSibling((dot > 0 ? name.substring(0, dot) : name) + ending);
  }

  private static Path followed(Path file) throws IOException {
    return Files.exists(file) ? file.toRealPath() : file;
  }

  private static Path draft(Path file) {
    return file.resolveSibling(".trace-" + UUID.randomUUID());
  }

  synchronized void writeIfCheap() {
    if (System.nanoTime() - due >= 0) {
      write();
    }
  }

  synchronized void write() {
    long start = System.nanoTime();
    RunLog.Snapshot run = log.snapshot();
    if (closed || run.report().steps() == stepsWritten) {
      return;
    }
    try {
      replace(trace, out -> TraceJson.write(run, out));
      replace(page(trace), out -> out.write(run.report().html().getBytes(UTF_8)));
      stepsWritten = run.report().steps();
    } catch (IOException e) {
      messages.warn("Could not write the trace to {}: {}", trace, e.toString());
    }
    due = System.nanoTime() + PAUSE * (System.nanoTime() - start);
  }

  private static void replace(Path file, Content content) throws IOException {
    Path target = followed(file);
    Path draft = draft(target);
    try {
      try (var out =
          new BufferedOutputStream(Files.newOutputStream(draft, StandardOpenOption.CREATE_NEW))) {
        content.writeTo(out);
      }
      Files.move(draft, target, StandardCopyOption.ATOMIC_MOVE);
    } finally {
      Files.deleteIfExists(draft);
    }
  }

  @Override
  public synchronized void close() {
    if (closed) {
      return;
    }
    write();
    closed = true;
    IN_USE.remove(trace);
    try {
      Runtime.getRuntime().removeShutdownHook(atExit);
    } catch (IllegalStateException exiting) {
      // The hook finds nothing left to write.
    }
  }
}
