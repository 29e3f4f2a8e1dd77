package org.dl4jdist.checkpoint;

import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Comparator;
import java.util.stream.Stream;

/**
 * Every change that a save makes to the file system, each one durable when it returns.
 *
 * @param observer hears of each change just before it is made; tests make it fail there
 */
record Disk(Observer observer) {
  static final Disk PLAIN = new Disk(path -> {});

  /** Hears of changes. */
  @FunctionalInterface
  interface Observer {
    void changing(Path path) throws IOException;
  }

  /** Takes a file's bytes, in order. */
  @FunctionalInterface
  interface Sink {
    void put(ByteBuffer bytes) throws IOException;
  }

  /** Gives a file's bytes, in order. */
  @FunctionalInterface
  interface Content {
    void writeTo(Sink sink) throws IOException;
  }

  void createFolder(Path folder) throws IOException {
    observer.changing(folder);
    Files.createDirectories(folder);
  }

  void write(Path file, byte[] bytes) throws IOException {
    write(file, sink -> sink.put(ByteBuffer.wrap(bytes)));
  }

  void write(Path file, Content content) throws IOException {
    try (FileChannel channel = FileChannel.open(file, CREATE_NEW, WRITE)) {
      content.writeTo(
          bytes -> {
            observer.changing(file);
            while (bytes.hasRemaining()) {
              channel.write(bytes);
            }
          });
      channel.force(true);
    } catch (IOException e) {
      throw new IOException("Cannot write " + file + ": " + Ranks.describe(e), e);
    }
  }

  /** Renames a file or folder within its parent, so that after a crash it has one name or other. */
  void rename(Path from, Path to) throws IOException {
    observer.changing(to);
    sync(from);
    Files.move(from, to, StandardCopyOption.ATOMIC_MOVE);
    sync(to.toAbsolutePath().resolveSibling("."));
  }

  void deleteTree(Path folder) throws IOException {
    try (Stream<Path> paths = Files.walk(folder)) {
      for (Path path : paths.sorted(Comparator.reverseOrder()).toList()) {
        observer.changing(path);
        Files.deleteIfExists(path);
      }
    }
  }

  private static void sync(Path path) throws IOException {
    // Only POSIX systems can open a folder; the others order their changes to folders themselves.
    if (path.getFileSystem().supportedFileAttributeViews().contains("posix")) {
      try (FileChannel channel = FileChannel.open(path, READ)) {
        channel.force(true);
      }
    }
  }
}
