package org.dl4jdist.collectives.control;

import java.net.Inet4Address;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.net.UnknownHostException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.regex.Pattern;
import org.dl4jdist.collectives.DistributedException;
import org.dl4jdist.collectives.settings.NameFilter;
import org.dl4jdist.collectives.settings.Settings;
import org.dl4jdist.collectives.settings.Variable;

/** This machine's network interfaces, in the order in which they are likely to reach peers. */
public final class Interfaces {
  private static final Pattern BRIDGE =
      Pattern.compile("(docker|br-|virbr|lxcbr|lxdbr|cni|flannel|podman|vmnet|vboxnet).*");

  private Interfaces() {}

  /**
   * One address of one interface.
   *
   * @param name the interface's name
   * @param address the address
   */
  public record Nic(String name, InetAddress address) {
    /** Returns whether this looks like a bridge that only local containers are behind. */
    public boolean isBridge() {
      return BRIDGE.matcher(name).matches();
    }

    @Override
    public String toString() {
      return name + " (" + text(address) + ")";
    }
  }

  /**
   * Returns the addresses that the settings allow, best first.
   *
   * @throws DistributedException if they allow none
   */
  public static List<Nic> allowed(Settings settings) throws SocketException {
    List<Nic> present = new ArrayList<>();
    for (NetworkInterface each : Collections.list(NetworkInterface.getNetworkInterfaces())) {
      if (each.isUp()) {
        // A link-local address means nothing on another host without that host's own zone.
        each.inetAddresses()
            .filter(address -> !(address instanceof Inet6Address && address.isLinkLocalAddress()))
            .forEach(address -> present.add(new Nic(each.getName(), address)));
      }
    }
    return choose(present, settings);
  }

  static List<Nic> choose(List<Nic> present, Settings settings) {
    NameFilter filter = settings.get(Variable.SOCKET_IFNAME);
    List<Nic> allowed =
        present.stream()
            .filter(nic -> filter.matches(nic.name()) && inFamily(nic.address(), settings))
            .sorted(
                Comparator.comparing((Nic nic) -> nic.address().isLoopbackAddress())
                    .thenComparing(Nic::isBridge)
                    .thenComparing(nic -> nic.address() instanceof Inet6Address)
                    .thenComparing(Nic::name))
            .toList();
    if (allowed.isEmpty()) {
      throw new DistributedException(
          "No interface on rank %s fits NCCL_SOCKET_IFNAME=%s and NCCL_SOCKET_FAMILY=%s. It has: %s"
              .formatted(
                  settings.rank(),
                  filter,
                  settings.get(Variable.SOCKET_FAMILY).orElse(""),
                  present));
    }
    return allowed;
  }

  static boolean inFamily(InetAddress address, Settings settings) {
    return settings
        .get(Variable.SOCKET_FAMILY)
        .map(family -> family.equals("AF_INET") == (address instanceof Inet4Address))
        .orElse(true);
  }

  static InetAddress loopback(Settings settings) throws UnknownHostException {
    InetAddress usual = InetAddress.getByName("127.0.0.1");
    return inFamily(usual, settings) ? usual : InetAddress.getByName("::1");
  }

  /** An address as another host would write it, without this host's zone. */
  static String text(InetAddress address) {
    return address.getHostAddress().replaceFirst("%.*", "");
  }

  static String describe(InetSocketAddress address) {
    String host = address.getHostString();
    return (host.contains(":") ? "[" + host + "]" : host) + ":" + address.getPort();
  }
}
