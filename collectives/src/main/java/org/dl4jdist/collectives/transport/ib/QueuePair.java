package org.dl4jdist.collectives.transport.ib;

import java.io.IOException;
import org.dl4jdist.collectives.transport.DeclinedException;

/** A reliable connected queue pair. Its work requests carry one range of memory each, or none. */
final class QueuePair {
  private static final int WANTED_INLINE_BYTES = 192;
  private static final int HOP_LIMIT = 255;

  /** A receive is always posted ahead of the credit that permits its message, so these are idle. */
  private static final int RNR_TIMER = 12;

  private static final int RNR_RETRY_FOR_EVER = 7;

  private static final int TO_INIT =
      Abi.IBV_QP_STATE | Abi.IBV_QP_PKEY_INDEX | Abi.IBV_QP_PORT | Abi.IBV_QP_ACCESS_FLAGS;
  private static final int TO_RTR =
      Abi.IBV_QP_STATE
          | Abi.IBV_QP_AV
          | Abi.IBV_QP_PATH_MTU
          | Abi.IBV_QP_DEST_QPN
          | Abi.IBV_QP_RQ_PSN
          | Abi.IBV_QP_MAX_DEST_RD_ATOMIC
          | Abi.IBV_QP_MIN_RNR_TIMER;
  private static final int TO_RTS =
      Abi.IBV_QP_STATE
          | Abi.IBV_QP_TIMEOUT
          | Abi.IBV_QP_RETRY_CNT
          | Abi.IBV_QP_RNR_RETRY
          | Abi.IBV_QP_SQ_PSN
          | Abi.IBV_QP_MAX_QP_RD_ATOMIC;

  private final Hca hca;
  private final long handle;
  private final int inlineBytes;
  private final long attributes;
  private final long send;
  private final long receive;
  private final long range;
  private final long refused;
  private final InlineVerb postSend;
  private final InlineVerb postReceive;

  /** Creates a pair whose send and receive queues report to one completion queue. */
  QueuePair(Hca hca, Resources owner, long completions, int sends, int receives)
      throws DeclinedException {
    this.hca = hca;
    long wishes = owner.allocate(1024).address();
    attributes = wishes + Abi.SIZEOF_IBV_QP_INIT_ATTR;
    send = attributes + Abi.SIZEOF_IBV_QP_ATTR;
    receive = send + Abi.SIZEOF_IBV_SEND_WR;
    range = receive + Abi.SIZEOF_IBV_RECV_WR;
    refused = range + Abi.SIZEOF_IBV_SGE;
    postSend = new InlineVerb(hca.context, Field.CONTEXT_POST_SEND, refused + Long.BYTES);
    postReceive = new InlineVerb(hca.context, Field.CONTEXT_POST_RECV, refused + Long.BYTES);

    Field.INIT_SEND_CQ.set(wishes, completions);
    Field.INIT_RECV_CQ.set(wishes, completions);
    Field.INIT_QP_TYPE.set(wishes, Abi.IBV_QPT_RC);
    Field.INIT_MAX_SEND_WR.set(wishes, sends);
    Field.INIT_MAX_RECV_WR.set(wishes, receives);
    Field.INIT_MAX_SEND_SGE.set(wishes, 1);
    Field.INIT_MAX_RECV_SGE.set(wishes, 1);
    Field.INIT_MAX_INLINE_DATA.set(wishes, WANTED_INLINE_BYTES);
    long created = hca.verbs.ibv_create_qp(hca.domain, wishes);
    if (created == 0) {
      // No verb tells how much an adapter can inline.
      Field.INIT_MAX_INLINE_DATA.set(wishes, 0);
      created = hca.verbs.ibv_create_qp(hca.domain, wishes);
    }
    handle = hca.own(owner, created, "create a queue pair", hca.verbs::ibv_destroy_qp);
    inlineBytes = (int) Field.INIT_MAX_INLINE_DATA.get(wishes);
    Field.SEND_SG_LIST.set(send, range);
  }

  int number() {
    return (int) Field.QP_QP_NUM.get(handle);
  }

  /**
   * Makes the pair ready to exchange packets with the one of the given number at {@code remote}.
   */
  void connect(HcaPort port, Route local, Route remote, int remoteNumber, Tuning tuning, int access)
      throws DeclinedException {
    Field.ATTR_PORT_NUM.set(attributes, port.number());
    Field.ATTR_QP_ACCESS_FLAGS.set(attributes, access);
    moveTo(Abi.IBV_QPS_INIT, TO_INIT);

    Field.ATTR_PATH_MTU.set(attributes, Math.min(local.mtu(), remote.mtu()));
    Field.ATTR_DEST_QP_NUM.set(attributes, remoteNumber);
    Field.ATTR_MAX_DEST_RD_ATOMIC.set(attributes, 1);
    Field.ATTR_MIN_RNR_TIMER.set(attributes, RNR_TIMER);
    Field.ATTR_AH_PORT_NUM.set(attributes, port.number());
    Field.ATTR_SL.set(attributes, tuning.serviceLevel());
    Field.ATTR_DLID.set(attributes, remote.lid());
    if (local.roce() || local.prefix() != remote.prefix()) {
      Field.ATTR_IS_GLOBAL.set(attributes, 1);
      Field.ATTR_SUBNET_PREFIX.set(attributes, Long.reverseBytes(remote.prefix()));
      Field.ATTR_INTERFACE_ID.set(attributes, Long.reverseBytes(remote.id()));
      Field.ATTR_SGID_INDEX.set(attributes, port.gid().index());
      Field.ATTR_HOP_LIMIT.set(attributes, HOP_LIMIT);
      Field.ATTR_TRAFFIC_CLASS.set(attributes, tuning.trafficClass());
    }
    moveTo(Abi.IBV_QPS_RTR, TO_RTR);

    Field.ATTR_TIMEOUT.set(attributes, tuning.timeout());
    Field.ATTR_RETRY_CNT.set(attributes, tuning.retries());
    Field.ATTR_RNR_RETRY.set(attributes, RNR_RETRY_FOR_EVER);
    Field.ATTR_MAX_RD_ATOMIC.set(attributes, 1);
    moveTo(Abi.IBV_QPS_RTS, TO_RTS);
  }

  private void moveTo(int state, int mask) throws DeclinedException {
    Field.ATTR_QP_STATE.set(attributes, state);
    hca.check(hca.verbs.ibv_modify_qp(handle, attributes, mask), "connect a queue pair");
  }

  /** Posts a receive with no memory, which the peer's next write with an immediate uses up. */
  void expectImmediate(long id) throws IOException {
    Field.RECV_WR_ID.set(receive, id);
    checkPosted(postReceive.call(handle, receive, refused));
  }

  /** Sets the local memory of the next work request. */
  QueuePair local(long address, long bytes, int key) {
    Field.SGE_ADDR.set(range, address);
    Field.SGE_LENGTH.set(range, bytes);
    Field.SGE_LKEY.set(range, key);
    Field.SEND_NUM_SGE.set(send, bytes == 0 ? 0 : 1);
    return this;
  }

  /** Sets the remote memory of the next work request. */
  QueuePair remote(long address, int key) {
    Field.SEND_REMOTE_ADDR.set(send, address);
    Field.SEND_RKEY.set(send, key);
    return this;
  }

  /** Posts a write that the peer does not notice. Its memory may be a GPU's. */
  void write(long id, boolean signalled) throws IOException {
    post(Abi.IBV_WR_RDMA_WRITE, id, signalled ? Abi.IBV_SEND_SIGNALED : 0);
  }

  /** Posts a write of host memory that gives the peer a completion, after all earlier writes. */
  void writeWithImmediate(long id, int immediate, boolean signalled) throws IOException {
    Field.SEND_IMM_DATA.set(send, immediate);
    int inline = Field.SGE_LENGTH.get(range) <= inlineBytes ? Abi.IBV_SEND_INLINE : 0;
    post(Abi.IBV_WR_RDMA_WRITE_WITH_IMM, id, inline | (signalled ? Abi.IBV_SEND_SIGNALED : 0));
  }

  void read(long id) throws IOException {
    post(Abi.IBV_WR_RDMA_READ, id, Abi.IBV_SEND_SIGNALED);
  }

  private void post(int opcode, long id, int flags) throws IOException {
    Field.SEND_WR_ID.set(send, id);
    Field.SEND_OPCODE.set(send, opcode);
    Field.SEND_SEND_FLAGS.set(send, flags);
    checkPosted(postSend.call(handle, send, refused));
  }

  private void checkPosted(int error) throws IOException {
    if (error != 0) {
      throw new IOException("a work request was refused: " + hca.describe(error));
    }
  }
}
