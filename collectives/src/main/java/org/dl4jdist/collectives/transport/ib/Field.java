package org.dl4jdist.collectives.transport.ib;

import org.dl4jdist.collectives.memory.Memory;

/** The members of verbs structs that are used, with their offsets and widths on x86-64. */
enum Field {
  CONTEXT_POLL_CQ("ibv_context", "ops.poll_cq", 96, 8),
  CONTEXT_REQ_NOTIFY_CQ("ibv_context", "ops.req_notify_cq", 104, 8),
  CONTEXT_POST_SEND("ibv_context", "ops.post_send", 208, 8),
  CONTEXT_POST_RECV("ibv_context", "ops.post_recv", 216, 8),
  CHANNEL_FD("ibv_comp_channel", "fd", 8, 4),
  PORT_ACTIVE_MTU("ibv_port_attr", "active_mtu", 8, 4),
  PORT_MAX_MSG_SZ("ibv_port_attr", "max_msg_sz", 20, 4),
  MR_LKEY("ibv_mr", "lkey", 36, 4),
  MR_RKEY("ibv_mr", "rkey", 40, 4),
  QP_QP_NUM("ibv_qp", "qp_num", 52, 4),
  INIT_SEND_CQ("ibv_qp_init_attr", "send_cq", 8, 8),
  INIT_RECV_CQ("ibv_qp_init_attr", "recv_cq", 16, 8),
  INIT_MAX_SEND_WR("ibv_qp_init_attr", "cap.max_send_wr", 32, 4),
  INIT_MAX_RECV_WR("ibv_qp_init_attr", "cap.max_recv_wr", 36, 4),
  INIT_MAX_SEND_SGE("ibv_qp_init_attr", "cap.max_send_sge", 40, 4),
  INIT_MAX_RECV_SGE("ibv_qp_init_attr", "cap.max_recv_sge", 44, 4),
  INIT_MAX_INLINE_DATA("ibv_qp_init_attr", "cap.max_inline_data", 48, 4),
  INIT_QP_TYPE("ibv_qp_init_attr", "qp_type", 52, 4),
  ATTR_QP_STATE("ibv_qp_attr", "qp_state", 0, 4),
  ATTR_PATH_MTU("ibv_qp_attr", "path_mtu", 8, 4),
  ATTR_DEST_QP_NUM("ibv_qp_attr", "dest_qp_num", 28, 4),
  ATTR_QP_ACCESS_FLAGS("ibv_qp_attr", "qp_access_flags", 32, 4),
  ATTR_SUBNET_PREFIX("ibv_qp_attr", "ah_attr.grh.dgid.global.subnet_prefix", 56, 8),
  ATTR_INTERFACE_ID("ibv_qp_attr", "ah_attr.grh.dgid.global.interface_id", 64, 8),
  ATTR_SGID_INDEX("ibv_qp_attr", "ah_attr.grh.sgid_index", 76, 1),
  ATTR_HOP_LIMIT("ibv_qp_attr", "ah_attr.grh.hop_limit", 77, 1),
  ATTR_TRAFFIC_CLASS("ibv_qp_attr", "ah_attr.grh.traffic_class", 78, 1),
  ATTR_DLID("ibv_qp_attr", "ah_attr.dlid", 80, 2),
  ATTR_SL("ibv_qp_attr", "ah_attr.sl", 82, 1),
  ATTR_IS_GLOBAL("ibv_qp_attr", "ah_attr.is_global", 85, 1),
  ATTR_AH_PORT_NUM("ibv_qp_attr", "ah_attr.port_num", 86, 1),
  ATTR_MAX_RD_ATOMIC("ibv_qp_attr", "max_rd_atomic", 126, 1),
  ATTR_MAX_DEST_RD_ATOMIC("ibv_qp_attr", "max_dest_rd_atomic", 127, 1),
  ATTR_MIN_RNR_TIMER("ibv_qp_attr", "min_rnr_timer", 128, 1),
  ATTR_PORT_NUM("ibv_qp_attr", "port_num", 129, 1),
  ATTR_TIMEOUT("ibv_qp_attr", "timeout", 130, 1),
  ATTR_RETRY_CNT("ibv_qp_attr", "retry_cnt", 131, 1),
  ATTR_RNR_RETRY("ibv_qp_attr", "rnr_retry", 132, 1),
  SGE_ADDR("ibv_sge", "addr", 0, 8),
  SGE_LENGTH("ibv_sge", "length", 8, 4),
  SGE_LKEY("ibv_sge", "lkey", 12, 4),
  SEND_WR_ID("ibv_send_wr", "wr_id", 0, 8),
  SEND_SG_LIST("ibv_send_wr", "sg_list", 16, 8),
  SEND_NUM_SGE("ibv_send_wr", "num_sge", 24, 4),
  SEND_OPCODE("ibv_send_wr", "opcode", 28, 4),
  SEND_SEND_FLAGS("ibv_send_wr", "send_flags", 32, 4),
  SEND_IMM_DATA("ibv_send_wr", "imm_data", 36, 4),
  SEND_REMOTE_ADDR("ibv_send_wr", "wr.rdma.remote_addr", 40, 8),
  SEND_RKEY("ibv_send_wr", "wr.rdma.rkey", 48, 4),
  RECV_WR_ID("ibv_recv_wr", "wr_id", 0, 8),
  WC_WR_ID("ibv_wc", "wr_id", 0, 8),
  WC_STATUS("ibv_wc", "status", 8, 4),
  WC_OPCODE("ibv_wc", "opcode", 12, 4),
  WC_VENDOR_ERR("ibv_wc", "vendor_err", 16, 4),
  WC_IMM_DATA("ibv_wc", "imm_data", 24, 4);

  final String struct;
  final String member;
  final int offset;
  final int width;

  Field(String struct, String member, int offset, int width) {
    this.struct = struct;
    this.member = member;
    this.offset = offset;
    this.width = width;
  }

  /** Reads this member, unsigned, from the struct at an address. */
  long get(long address) {
    return Memory.getUnsigned(address + offset, width);
  }

  void set(long address, long value) {
    Memory.put(address + offset, width, value);
  }
}
