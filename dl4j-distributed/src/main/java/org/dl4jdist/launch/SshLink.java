package org.dl4jdist.launch;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Consumer;
import org.dl4jdist.launch.Failure.Kind;
import org.dl4jdist.launch.HostFile.Host;
import org.jspecify.annotations.Nullable;

/** The ssh client behind which one host's {@link Agent} runs. */
final class SshLink implements Child {
  /** This host's agent is started without ssh. */
  static final String LOCALHOST = "localhost";

  /** ssh's own failure, as opposed to the remote command's. */
  private static final int SSH_FAILED = 255;

  /** Never ask for a password, and notice a dead host. Of two values, ssh takes the first. */
  private static final List<String> OPTIONS =
      List.of("-T", "-oBatchMode=yes", "-oConnectTimeout=60", "-oServerAliveInterval=20");

  private final Host host;
  private final Process process;
  private final List<Pump> pumps;

  /** A write blocks for as long as ssh does not read, which must not hold up the supervisor. */
  private final ExecutorService writer = Executors.newSingleThreadExecutor(SshLink::daemon);

  private volatile @Nullable Failure reported;
  private boolean asked;

  SshLink(Host host, List<String> ssh, Agent.Order order, Terminal terminal) throws IOException {
    this.host = host;
    List<String> command = new ArrayList<>();
    if (host.login().equals(LOCALHOST)) {
      command.addAll(List.of("sh", "-c"));
    } else {
      command.addAll(ssh);
      command.addAll(OPTIONS);
      command.add(host.login());
    }
    command.add(agentCommand());
    process = new ProcessBuilder(command).start();
    Consumer<byte[]> errors = Pump.to(terminal.err(), "");
    pumps =
        List.of(
            new Pump(process.getInputStream(), Pump.to(terminal.out(), "")),
            new Pump(process.getErrorStream(), line -> onErrorLine(line, errors)));
    send(order.encode());
  }

  /** As with mpirun, every host has the working directory, Java and the jars at the same paths. */
  private static String agentCommand() {
    return "cd %s && exec %s -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -cp %s %s"
        .formatted(
            quote(Path.of("").toAbsolutePath().toString()),
            quote(RankCommand.JAVA),
            quote(RankCommand.OWN_CLASS_PATH),
            Agent.class.getName());
  }

  private static String quote(String word) {
    return "'" + word.replace("'", "'\\''") + "'";
  }

  private static Thread daemon(Runnable task) {
    Thread thread = new Thread(task, "dl4j-dist-ssh");
    thread.setDaemon(true);
    return thread;
  }

  private void send(String line) {
    writer.execute(
        () -> {
          try {
            OutputStream agent = process.getOutputStream();
            agent.write((line + "\n").getBytes(StandardCharsets.UTF_8));
            agent.flush();
          } catch (IOException e) {
            // ssh has ended, and its status says why.
          }
        });
  }

  private void onErrorLine(byte[] line, Consumer<byte[]> errors) {
    String text = new String(line, StandardCharsets.UTF_8);
    if (text.startsWith(Agent.FAILURE_MARK)) {
      reported = Failure.decode(text.substring(Agent.FAILURE_MARK.length()));
    } else {
      errors.accept(line);
    }
  }

  @Override
  public Process process() {
    return process;
  }

  @Override
  public void terminate() {
    asked = true;
    send(Agent.TERMINATE);
  }

  @Override
  public Optional<Failure> finish() throws InterruptedException {
    writer.shutdown();
    for (Pump pump : pumps) {
      pump.drain();
    }
    Failure failure = reported;
    if (failure != null) {
      String report = "On " + host.name() + ": " + failure.report();
      return Optional.of(new Failure(failure.kind(), failure.status(), report));
    }
    int status = process.exitValue();
    if (status == SSH_FAILED && !asked) {
      String report =
          "ssh could not reach %1$s, or lost it. Check that 'ssh %1$s true' asks for nothing."
              .formatted(host.login());
      return Optional.of(new Failure(Kind.KILLED, status, report));
    }
    return status == 0 || asked
        ? Optional.empty()
        : Optional.of(Failure.ofStatus("The launcher on " + host.name(), status));
  }
}
