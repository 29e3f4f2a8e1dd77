package org.dl4jdist.notebook;

import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.ObjectInputStream;
import java.io.ObjectStreamClass;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * The files between a JVM and its children. They hold serialized objects, which is safe only
 * because no other user can enter a temporary directory that the JDK has made.
 */
record Folder(Path root) {
  static Folder create() throws IOException {
    var folder = new Folder(Files.createTempDirectory("dl4j-dist-cell-"));
    Files.createDirectory(folder.classes());
    Files.createDirectory(folder.pictures());
    return folder;
  }

  Path classes() {
    return root.resolve("classes");
  }

  Path pictures() {
    return root.resolve("pictures");
  }

  Path parcel() {
    return root.resolve("parcel");
  }

  Path result(int rank) {
    return root.resolve("result-" + rank);
  }

  static OutputStream write(Path file) throws IOException {
    return new BufferedOutputStream(Files.newOutputStream(file));
  }

  /** Reads objects from a stream, which the caller closes. */
  static ObjectInputStream objects(InputStream from, ClassLoader loader) throws IOException {
    return new ObjectInputStream(new BufferedInputStream(from)) {
      /** A DL4J network closes the stream that it is read from, though more may follow. */
      @Override
      public void close() {}

      @Override
      protected Class<?> resolveClass(ObjectStreamClass described)
          throws IOException, ClassNotFoundException {
        try {
          return Class.forName(described.getName(), false, loader);
        } catch (ClassNotFoundException primitiveOrAbsent) {
          return super.resolveClass(described);
        }
      }
    };
  }

  /** Deletes what it can: two threads may be at it while the JVM exits. */
  void delete() {
    delete(root.toFile());
  }

  private static void delete(File file) {
    File[] entries = file.listFiles();
    for (File entry : entries == null ? new File[0] : entries) {
      delete(entry);
    }
    var unused = file.delete();
  }
}
