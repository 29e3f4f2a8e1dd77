package org.dl4jdist.collectives.control;

import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;
import org.dl4jdist.collectives.rendezvous.Host;
import org.dl4jdist.collectives.rendezvous.Placement;
import org.dl4jdist.collectives.settings.Log;
import org.dl4jdist.collectives.settings.Settings;
import org.dl4jdist.collectives.settings.Variable;
import org.dl4jdist.collectives.wire.Decoder;
import org.dl4jdist.collectives.wire.Encoder;

/**
 * What a rank says about itself when it joins.
 *
 * @param shared the settings that must agree
 * @param node text that is equal for the ranks of one node
 * @param address where it listens; empty for "wherever you reach rank 0"
 */
record Application(
    int rank,
    int size,
    String release,
    Map<String, String> shared,
    String node,
    String host,
    long pid,
    String address,
    int port,
    Map<String, byte[]> card) {

  /** The library's version. A test holds it equal to the pom's. */
  static final String RELEASE = "0.1.0-SNAPSHOT";

  static Application of(
      Settings settings, String release, String address, int port, Map<String, byte[]> card) {
    return new Application(
        settings.rank(),
        settings.size(),
        release,
        settings.shared(),
        settings.get(Variable.HOSTID).orElseGet(Host::identity),
        Host.name(),
        ProcessHandle.current().pid(),
        address,
        port,
        card);
  }

  static Application read(Decoder in) {
    return new Application(
        in.getIndex(Placement.MAX_SIZE),
        in.getInt(),
        in.getString(),
        in.getMap(Decoder::getString),
        in.getString(),
        Log.printable(in.getString()),
        in.getLong(),
        in.getString(),
        in.getIndex(1 << 16),
        Map.copyOf(in.getMap(Decoder::getBytes)));
  }

  Encoder write(Encoder out) {
    return out.putInt(rank)
        .putInt(size)
        .putString(release)
        .putMap(shared, Encoder::putString)
        .putString(node)
        .putString(host)
        .putLong(pid)
        .putString(address)
        .putInt(port)
        .putMap(card, Encoder::putBytes);
  }

  /** Numbers the nodes of a roster in the order of their lowest ranks. */
  static List<Peer> peers(List<Application> roster) {
    List<String> nodes = roster.stream().map(Application::node).distinct().toList();
    return roster.stream().map(each -> each.peer(nodes.indexOf(each.node))).toList();
  }

  /** Returns where this rank listens, for one who reaches rank 0 at {@code rankZero}. */
  InetSocketAddress socketAddress(InetAddress rankZero) {
    return address.isEmpty()
        ? new InetSocketAddress(rankZero, port)
        : new InetSocketAddress(address, port);
  }

  private Peer peer(int nodeIndex) {
    return new Peer(rank, nodeIndex, host, pid, card);
  }

  /** Says why this rank cannot be in a job with rank 0, if it cannot. */
  Optional<String> conflict(Settings first, String firstRelease) {
    if (!release.equals(firstRelease)) {
      return Optional.of(
          "The ranks run different versions of dl4j-distributed: rank 0 has %s, but %s has %s"
              .formatted(firstRelease, this, Log.printable(release)));
    }
    if (size != first.size() || rank >= size) {
      return Optional.of(
          "The ranks disagree on the world size: rank 0 has %s, but %s has %s"
              .formatted(first.size(), this, size));
    }
    String differences =
        first.shared().entrySet().stream()
            .filter(ours -> !Objects.equals(ours.getValue(), shared.get(ours.getKey())))
            .map(
                ours ->
                    "%s is %s on rank 0, but %s on %s"
                        .formatted(
                            ours.getKey(),
                            ours.getValue(),
                            Log.printable(shared.get(ours.getKey())),
                            this))
            .collect(Collectors.joining("; "));
    return differences.isEmpty()
        ? Optional.empty()
        : Optional.of("The ranks disagree on settings that must be equal: " + differences);
  }

  @Override
  public String toString() {
    return peer(0).toString();
  }
}
