package org.dl4jdist.collectives.control;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** Lets a caller's thread wait for the control thread as it would for a socket. */
final class Futures {
  private Futures() {}

  /** Returns the result, or throws what the future failed with. */
  static <T> T await(Future<T> future, Duration wait) throws IOException {
    try {
      return future.get(wait.toNanos(), TimeUnit.NANOSECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException("the thread was interrupted");
    } catch (TimeoutException e) {
      throw new SocketTimeoutException("it does not answer");
    } catch (ExecutionException e) {
      if (e.getCause() instanceof RuntimeException unchecked) {
        throw unchecked;
      }
      throw e.getCause() instanceof IOException checked ? checked : new IOException(e.getCause());
    }
  }
}
