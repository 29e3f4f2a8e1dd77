package org.dl4jdist.collectives.algorithm;

import java.nio.file.Path;
import org.dl4jdist.collectives.settings.Settings;
import org.dl4jdist.collectives.settings.Variable;
import org.dl4jdist.collectives.topology.Sysfs;
import org.dl4jdist.collectives.topology.Topology;
import org.dl4jdist.collectives.wire.Decoder;
import org.dl4jdist.collectives.wire.Encoder;

/**
 * What one rank tells the others about where it runs. Plans depend on nothing else that may differ
 * between ranks, so all ranks make the same ones.
 *
 * @param node the same text on all ranks of one machine
 * @param sharesMemory whether the rank reaches its node's others through shared memory
 * @param numaNode the NUMA node that the rank is confined to, or -1
 * @param gpu the GPU's PCI bus id; empty for calls on host memory
 * @param machine the machine's topology as XML; empty for calls on host memory, or if unknown
 */
public record Place(String node, boolean sharesMemory, int numaNode, String gpu, String machine) {
  /**
   * Returns this rank's place for calls on host memory. It detects only the NUMA node, unless a
   * topology file is to be read or written.
   */
  public static Place onHost(String node, Settings settings) {
    if (settings.isSet(Variable.TOPO_FILE) || settings.isSet(Variable.TOPO_DUMP_FILE)) {
      // The host has no use for the result, but a bad file is reported and a dump is written.
      Topology.detect(settings);
    }
    int numaNode = new Sysfs(Path.of("/sys")).numaNodeOfProcess(Path.of("/proc/self/status"));
    return new Place(node, !settings.get(Variable.SHM_DISABLE), numaNode, "", "");
  }

  /** Returns this rank's place for calls on a GPU. It detects the machine's topology. */
  public static Place onGpu(String node, String busId, Settings settings) {
    String machine = Topology.detect(settings).toXml();
    return new Place(node, !settings.get(Variable.SHM_DISABLE), -1, busId, machine);
  }

  /** Reads what {@link #encode} wrote. */
  public static Place decode(byte[] bytes) {
    Decoder in = new Decoder(bytes);
    return new Place(in.getString(), in.getBoolean(), in.getInt(), in.getString(), in.getString());
  }

  /** Returns the form that travels between ranks. */
  public byte[] encode() {
    return new Encoder()
        .putString(node)
        .putBoolean(sharesMemory)
        .putInt(numaNode)
        .putString(gpu)
        .putString(machine)
        .toBytes();
  }

  boolean isOnGpu() {
    return !gpu.isEmpty();
  }
}
