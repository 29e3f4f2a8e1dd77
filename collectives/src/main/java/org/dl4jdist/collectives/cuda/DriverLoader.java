package org.dl4jdist.collectives.cuda;

import com.sun.jna.Function;
import com.sun.jna.NativeLibrary;
import com.sun.jna.Platform;
import com.sun.jna.ptr.IntByReference;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Loads JCuda once it is known to be safe. JCuda binds the driver's functions at their first call,
 * and one that is missing kills the JVM, so the driver's version is first asked for through JNA.
 */
final class DriverLoader {
  /** The release that added the newest function in use, {@code cuIpcOpenMemHandle_v2}. */
  private static final int OLDEST_VERSION = 11_010;

  private static final String JCUDA_CLASS = "jcuda.driver.JCudaDriver";
  private static final String TEMP_PROPERTY = "java.io.tmpdir";
  private static final String ADD_JCUDA =
      "Add org.jcuda:jcuda:12.6.0, and org.jcuda:jcuda-natives:12.6.0 with the classifier"
          + " linux-x86_64.";

  /** Held because JNA unloads a library that nothing refers to. */
  private static @Nullable NativeLibrary driver;

  private static boolean loaded;

  private DriverLoader() {}

  static synchronized void load() {
    if (loaded) {
      return;
    }
    ClassLoader loader = DriverLoader.class.getClassLoader();
    try {
      Class.forName(JCUDA_CLASS, false, loader);
      checkVersion();
      initializeInOwnFolder(loader);
      loaded = true;
    } catch (ClassNotFoundException e) {
      throw new CudaException("CUDA needs JCuda, which is not on the class path. " + ADD_JCUDA, e);
    } catch (IOException | LinkageError e) {
      throw new CudaException(
          "JCuda's native library could not be unpacked into %s and loaded. %s"
              .formatted(System.getProperty(TEMP_PROPERTY), ADD_JCUDA),
          e);
    }
  }

  /** Looks up one of the loaded driver's functions; throws UnsatisfiedLinkError if it has none. */
  static synchronized Function function(String name) {
    return Objects.requireNonNull(driver).getFunction(name);
  }

  private static void checkVersion() {
    String name = Platform.isWindows() ? "nvcuda" : "libcuda.so.1";
    IntByReference version = new IntByReference();
    try {
      driver = NativeLibrary.getInstance(name);
      driver.getFunction("cuDriverGetVersion").invokeInt(new Object[] {version});
    } catch (UnsatisfiedLinkError e) {
      // As a cause, JNA's list of the places that it searched would bury the message.
      throw new CudaException(
          "CUDA needs NVIDIA's driver, but %s was not found. Install it, or use host memory."
              .formatted(name));
    }
    if (version.getValue() < OLDEST_VERSION) {
      throw new CudaException(
          "NVIDIA's driver supports CUDA %s, but %s or later is needed. Install driver 455 or later."
              .formatted(release(version.getValue()), release(OLDEST_VERSION)));
    }
  }

  private static String release(int version) {
    return version / 1000 + "." + version % 1000 / 10;
  }

  /**
   * JCuda unpacks its library to a fixed name in the temporary folder and trusts a file that is
   * already there, so ranks that start together would load each other's half-written copies.
   */
  private static void initializeInOwnFolder(ClassLoader loader)
      throws IOException, ClassNotFoundException {
    String shared = System.getProperty(TEMP_PROPERTY);
    Path own = Files.createTempDirectory("jcuda");
    own.toFile().deleteOnExit();
    System.setProperty(TEMP_PROPERTY, own.toString());
    try {
      Class.forName(JCUDA_CLASS, true, loader);
    } finally {
      System.setProperty(TEMP_PROPERTY, shared);
      removeUnpacked(own);
    }
  }

  private static void removeUnpacked(Path folder) throws IOException {
    List<Path> files;
    try (Stream<Path> listing = Files.list(folder)) {
      files = listing.toList();
    }
    for (Path file : files) {
      if (!file.toFile().delete()) {
        file.toFile().deleteOnExit();
      }
    }
    if (!folder.toFile().delete()) {
      folder.toFile().deleteOnExit();
    }
  }
}
