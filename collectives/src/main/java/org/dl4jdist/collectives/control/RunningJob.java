package org.dl4jdist.collectives.control;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.dl4jdist.collectives.rendezvous.FileStore;
import org.dl4jdist.collectives.rendezvous.Host;
import org.dl4jdist.collectives.settings.Log;
import org.dl4jdist.collectives.settings.Settings;
import org.dl4jdist.collectives.wire.Decoder;
import org.dl4jdist.collectives.wire.Encoder;
import org.dl4jdist.collectives.wire.WireFormatException;

/**
 * A job seen from outside, as {@code dl4j-dist status} sees it.
 *
 * <p>Rank 0 notes its address in a file that only its user can read, with a key that is good for
 * watching the job and for nothing else.
 */
public final class RunningJob {
  private static final String PREFIX = "job";

  private final InetSocketAddress address;
  private final Secret secret;

  private RunningJob(InetSocketAddress address, Secret secret) {
    this.address = address;
    this.secret = secret;
  }

  /** Returns the job whose rank 0 listens at an address; the settings hold its token. */
  public static RunningJob at(InetSocketAddress address, Settings settings) {
    return new RunningJob(address, Secret.forObserving(settings));
  }

  /** Returns this user's jobs whose rank 0 is on this machine, by port. */
  public static List<RunningJob> onThisMachine() throws IOException {
    List<RunningJob> jobs = new ArrayList<>();
    try (FileStore store = store()) {
      for (String key : liveKeys()) {
        for (byte[] note : store.get(key, Duration.ZERO).stream().toList()) {
          var in = new Decoder(note);
          var address = new InetSocketAddress(in.getString(), in.getIndex(1 << 16));
          jobs.add(new RunningJob(address, new Secret(in.getBytes())));
        }
      }
    } catch (WireFormatException e) {
      throw new IOException("A note in " + Host.privateDirectory() + " is damaged; remove it", e);
    }
    jobs.sort(Comparator.comparingInt(RunningJob::port));
    return jobs;
  }

  /** Notes a job until its rank 0 leaves. A job runs just as well if this fails. */
  static void register(Member member, InetSocketAddress door) {
    try {
      liveKeys();
      FileStore store = store();
      Encoder note =
          new Encoder().putString(Interfaces.text(door.getAddress())).putInt(door.getPort());
      note.putBytes(Secret.forObserving(member.settings()).key());
      store.set(ProcessHandle.current().pid() + "-" + door.getPort(), note.toBytes());
      member.onLeaving(() -> EventLoop.discard(store));
    } catch (IOException e) {
      member
          .settings()
          .log(Log.Subsystem.INIT)
          .info("dl4j-dist status will not find this job: {}", e);
    }
  }

  private static FileStore store() throws IOException {
    return new FileStore(Host.privateDirectory().resolve(PREFIX));
  }

  /** Lists the notes, and removes those of processes that were killed. */
  private static List<String> liveKeys() throws IOException {
    List<String> keys = new ArrayList<>();
    try (DirectoryStream<Path> notes =
        Files.newDirectoryStream(Host.privateDirectory(), PREFIX + ".*")) {
      for (Path note : notes) {
        String key = note.getFileName().toString().substring(PREFIX.length() + 1);
        if (key.matches("\\d{1,18}-\\d+")
            && ProcessHandle.of(Long.parseLong(key.substring(0, key.indexOf('-')))).isPresent()) {
          keys.add(key);
        } else {
          Files.deleteIfExists(note);
        }
      }
    }
    return keys;
  }

  /** Returns the port of rank 0. */
  public int port() {
    return address.getPort();
  }

  /** Asks the job's ranks about themselves, waiting at most {@code wait} for rank 0. */
  public Survey survey(Duration wait) throws IOException {
    var answer = new CompletableFuture<Survey>();
    EventLoop loop = EventLoop.start("dl4j-dist-status", answer::completeExceptionally);
    var link =
        new Link(
            loop,
            new Link.Receiver() {
              @Override
              public void frame(Link from, Decoder frame) {
                answer.complete(Surveys.read(frame));
              }

              @Override
              public void ended(Link from, IOException cause) {
                answer.completeExceptionally(cause);
              }
            });
    try {
      var intent = new Intent(Intent.Kind.OBSERVE, -1, "");
      var channel =
          Futures.await(Handshake.dial(loop, address, intent, secret, wait, wait), wait).channel();
      loop.execute(() -> link.attach(channel));
      return Futures.await(answer, wait.plus(Surveys.OBSERVER_WAIT));
    } catch (IOException e) {
      throw new IOException("Cannot ask the job at " + this + ": " + e.getMessage(), e);
    } finally {
      loop.stop();
    }
  }

  @Override
  public String toString() {
    return Interfaces.describe(address);
  }
}
