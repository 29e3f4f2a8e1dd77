package org.dl4jdist.collectives.transport.ib;

import java.util.ArrayDeque;
import java.util.Deque;
import org.dl4jdist.collectives.memory.Region;

/** Native objects that depend on each other, and so are freed last first. */
final class Resources implements AutoCloseable {
  private final Deque<Runnable> releases = new ArrayDeque<>();

  void onClose(Runnable release) {
    releases.push(release);
  }

  Region allocate(long bytes) {
    Region region = Region.allocate(bytes);
    onClose(region::close);
    return region;
  }

  @Override
  public void close() {
    while (!releases.isEmpty()) {
      releases.pop().run();
    }
  }
}
