package org.dl4jdist.collectives.cuda;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.io.UncheckedIOException;
import java.lang.reflect.Constructor;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.InvocationInterceptor;
import org.junit.jupiter.api.extension.ReflectiveInvocationContext;
import org.opentest4j.TestAbortedException;

/**
 * Runs a class's tests in one child JVM, shared with other such classes, whose CUDA driver is the
 * {@link StandIn}. A driver cannot be unloaded, so the JVM of the other tests must never see it.
 * The tests take no parameters, and the class has no set-up methods.
 */
public final class OnStandIn implements InvocationInterceptor {
  private static final String REPLY = "stand-in: ";
  private static final String PASSED = REPLY + "passed";
  private static final String FAILED = REPLY + "failed";
  private static final String SKIPPED = REPLY + "skipped: ";
  private static final long LIMIT_MINUTES = 8;

  /** It ends when its input does, which is at the latest when this JVM ends. */
  private static Process child;

  private static Path log;

  @Override
  public void interceptTestMethod(
      Invocation<Void> invocation,
      ReflectiveInvocationContext<Method> test,
      ExtensionContext context)
      throws Exception {
    invocation.skip();
    run(test.getTargetClass().getName() + "#" + test.getExecutable().getName());
  }

  private static synchronized void run(String test) throws Exception {
    if (child == null) {
      ProcessBuilder builder = StandIn.jvm(OnStandIn.class);
      log = Files.createTempFile("stand-in", ".log");
      log.toFile().deleteOnExit();
      child = builder.redirectError(log.toFile()).start();
    }
    int before = (int) Files.size(log);
    child.outputWriter().append(test).append('\n').flush();
    String reply = awaitReply(child.inputReader());
    if (reply.startsWith(SKIPPED)) {
      throw new TestAbortedException(reply.substring(SKIPPED.length()));
    }
    if (!reply.equals(PASSED)) {
      // The next test must not inherit whatever this one left running.
      child.descendants().forEach(ProcessHandle::destroyForcibly);
      child.destroyForcibly();
      child = null;
      byte[] output = Files.readAllBytes(log);
      throw new AssertionError(
          reply + "\n" + new String(output, before, output.length - before, UTF_8));
    }
  }

  private static String awaitReply(BufferedReader replies) throws Exception {
    CompletableFuture<String> reply =
        CompletableFuture.supplyAsync(() -> readReply(replies), task -> new Thread(task).start());
    try {
      return reply.get(LIMIT_MINUTES, TimeUnit.MINUTES);
    } catch (TimeoutException e) {
      return "The test took more than " + LIMIT_MINUTES + " minutes";
    }
  }

  private static String readReply(BufferedReader replies) {
    StringBuilder crashReport = new StringBuilder("The JVM ended\n");
    try {
      for (String line = replies.readLine(); line != null; line = replies.readLine()) {
        if (line.startsWith(REPLY)) {
          return line;
        }
        crashReport.append(line).append('\n');
      }
      return crashReport.toString();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** The child: runs the tests that its input names, one a line. */
  public static void main(String[] arguments) throws Exception {
    PrintStream replies = System.out;
    System.setOut(System.err);
    BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String test = requests.readLine(); test != null; test = requests.readLine()) {
      String[] names = test.split("#", 2);
      replies.println(invoke(Class.forName(names[0]), names[1]));
      replies.flush();
    }
    System.exit(0);
  }

  private static String invoke(Class<?> type, String name) throws ReflectiveOperationException {
    Constructor<?> constructor = type.getDeclaredConstructor();
    Method method = type.getDeclaredMethod(name);
    constructor.setAccessible(true);
    method.setAccessible(true);
    try {
      method.invoke(constructor.newInstance());
      return PASSED;
    } catch (InvocationTargetException e) {
      if (e.getCause() instanceof TestAbortedException skip) {
        return SKIPPED + skip.getMessage();
      }
      e.getCause().printStackTrace(System.err);
      return FAILED;
    }
  }
}
