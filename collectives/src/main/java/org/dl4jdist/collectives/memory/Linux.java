package org.dl4jdist.collectives.memory;

import com.sun.jna.Native;
import com.sun.jna.Platform;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;

/**
 * The calls to libc that exist, with these constants, only on Linux for x86-64. Whoever holds no
 * instance takes the portable path.
 */
public final class Linux {
  private static final int O_RDWR = 2;
  private static final int O_CLOEXEC = 0x80000;
  private static final int O_TMPFILE = 0x410000;
  private static final int O_NONBLOCK = 0x800;
  private static final int F_SETFL = 4;
  private static final int POLLIN = 1;
  private static final int OWNER_ONLY = 0x180;
  private static final int PROT_READ_WRITE = 3;
  private static final int MAP_SHARED_POPULATE = 0x8001;
  private static final int SC_NPROCESSORS_ONLN = 84;
  private static final int RLIMIT_MEMLOCK = 8;
  private static final int EINTR = 4;

  private Linux() {}

  /** Returns the seam, unless this is another platform or {@code enabled} is false. */
  public static Optional<Linux> load(boolean enabled) {
    return enabled && Platform.isLinux() && Platform.ARCH.equals("x86-64")
        ? Optional.of(new Linux())
        : Optional.empty();
  }

  /**
   * Creates a file that never has a name, and so disappears with the last process that uses it. Its
   * pages are reserved now: touching a page that a full tmpfs cannot supply would kill the JVM.
   *
   * @return the file descriptor
   */
  public int createNamelessFile(Path directory, long bytes) throws IOException {
    int descriptor = Libc.open(directory.toString(), O_TMPFILE | O_RDWR | O_CLOEXEC, OWNER_ONLY);
    if (descriptor < 0) {
      throw failure("create a file in " + directory, Native.getLastError());
    }
    int error;
    do {
      error = Libc.posix_fallocate(descriptor, 0, bytes);
    } while (error == EINTR);
    if (error != 0) {
      close(descriptor);
      throw failure("reserve " + bytes + " bytes in " + directory, error);
    }
    return descriptor;
  }

  /** Opens an existing file for reading and writing, and returns its descriptor. */
  public int open(Path file) throws IOException {
    int descriptor = Libc.open(file.toString(), O_RDWR | O_CLOEXEC, 0);
    if (descriptor < 0) {
      throw failure("open " + file, Native.getLastError());
    }
    return descriptor;
  }

  /** Maps the start of a file, shared. The mapping outlives the descriptor. */
  public Region map(int descriptor, long bytes) throws IOException {
    long address = Libc.mmap(0, bytes, PROT_READ_WRITE, MAP_SHARED_POPULATE, descriptor, 0);
    if (address == -1) {
      throw failure("map " + bytes + " bytes of shared memory", Native.getLastError());
    }
    return new Region(address, bytes, () -> Libc.munmap(address, bytes));
  }

  /** Closes a file descriptor. */
  public void close(int descriptor) {
    Libc.close(descriptor);
  }

  /** Makes reading from a descriptor fail instead of waiting. */
  public void makeNonBlocking(int descriptor) throws IOException {
    if (Libc.fcntl(descriptor, F_SETFL, O_NONBLOCK) != 0) {
      throw failure("make a descriptor non-blocking", Native.getLastError());
    }
  }

  /** Returns a new descriptor that becomes readable at {@link #raiseEvent}. */
  public int createEvent() throws IOException {
    int descriptor = Libc.eventfd(0, O_CLOEXEC);
    if (descriptor < 0) {
      throw failure("create an event", Native.getLastError());
    }
    return descriptor;
  }

  /** Makes an event readable. */
  public void raiseEvent(int event) {
    Libc.eventfd_write(event, 1);
  }

  /** Sleeps until a descriptor may be readable or an event is raised; returns false if it is. */
  public boolean awaitReadable(int descriptor, int event) {
    // Two of struct pollfd: the descriptor, then the events asked for and, above them, those found.
    int[] watched = {descriptor, POLLIN, event, POLLIN};
    Libc.poll(watched, 2, -1);
    return watched[3] == POLLIN;
  }

  /** Returns the machine's cores, whichever of them a launcher has pinned this process to. */
  public int onlineCores() {
    return (int) Libc.sysconf(SC_NPROCESSORS_ONLN);
  }

  /** Returns how many bytes this process may lock in memory, or -1 when there is no limit. */
  public long lockedMemoryLimit() {
    long[] softAndHard = {-1, -1};
    Libc.getrlimit(RLIMIT_MEMLOCK, softAndHard);
    return softAndHard[0];
  }

  /** Sets a variable for native libraries, which Java's own view of the environment never shows. */
  public void setEnvironment(String name, String value) {
    Libc.setenv(name, value, 1);
  }

  /** Returns an {@code errno} value in words. */
  public String describe(int error) {
    return Libc.strerror(error);
  }

  private IOException failure(String action, int error) {
    return new IOException("could not " + action + ": " + describe(error));
  }

  /** Bound on first use, so other platforms never look these names up. */
  @SuppressWarnings("checkstyle:MethodName")
  private static final class Libc {
    static {
      Native.register(Libc.class, Platform.C_LIBRARY_NAME);
    }

    private Libc() {}

    static native int open(String path, int flags, int mode);

    static native int close(int descriptor);

    static native int posix_fallocate(int descriptor, long offset, long bytes);

    static native long mmap(
        long address, long bytes, int protection, int flags, int descriptor, long offset);

    static native int munmap(long address, long bytes);

    static native int fcntl(int descriptor, int command, int argument);

    static native int eventfd(int initial, int flags);

    static native int eventfd_write(int descriptor, long value);

    static native int poll(int[] watched, long count, int milliseconds);

    static native long sysconf(int name);

    static native int getrlimit(int resource, long[] softAndHard);

    static native int setenv(String name, String value, int overwrite);

    static native String strerror(int error);
  }
}
