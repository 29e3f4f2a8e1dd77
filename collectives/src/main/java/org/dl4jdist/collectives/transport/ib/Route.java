package org.dl4jdist.collectives.transport.ib;

import org.dl4jdist.collectives.transport.DeclinedException;
import org.dl4jdist.collectives.wire.Decoder;
import org.dl4jdist.collectives.wire.Encoder;

/**
 * What a peer needs to know to reach a port.
 *
 * @param mtu the port's {@code enum ibv_mtu}
 * @param maxMessageBytes the most that one work request may carry
 */
record Route(boolean roce, int lid, long prefix, long id, int mtu, long maxMessageBytes) {
  static Route to(Hca hca, HcaPort port) throws DeclinedException {
    try (Resources scratch = new Resources()) {
      long attributes = scratch.allocate(Abi.SIZEOF_IBV_PORT_ATTR).address();
      hca.check(
          hca.verbs.ibv_query_port(hca.context, (byte) port.number(), attributes),
          "query its port");
      return new Route(
          port.roce(),
          port.lid(),
          port.gid().prefix(),
          port.gid().id(),
          (int) Field.PORT_ACTIVE_MTU.get(attributes),
          Field.PORT_MAX_MSG_SZ.get(attributes));
    }
  }

  static Route read(Decoder in) {
    return new Route(
        in.getBoolean(), in.getInt(), in.getLong(), in.getLong(), in.getInt(), in.getLong());
  }

  Encoder write(Encoder out) {
    return out.putBoolean(roce)
        .putInt(lid)
        .putLong(prefix)
        .putLong(id)
        .putInt(mtu)
        .putLong(maxMessageBytes);
  }
}
