package org.dl4jdist.collectives.transport.ib;

import com.sun.jna.Library;

/** The functions that libibverbs exports. Pointers are addresses, and zero is null. */
interface Verbs extends Library {
  long ibv_get_device_list(int[] count);

  void ibv_free_device_list(long list);

  String ibv_get_device_name(long device);

  long ibv_open_device(long device);

  int ibv_close_device(long context);

  int ibv_query_port(long context, byte port, long attributes);

  long ibv_alloc_pd(long context);

  int ibv_dealloc_pd(long domain);

  long ibv_reg_mr(long domain, long address, long bytes, int access);

  /** Missing before rdma-core 34. */
  long ibv_reg_dmabuf_mr(long domain, long offset, long bytes, long address, int fd, int access);

  int ibv_dereg_mr(long region);

  long ibv_create_comp_channel(long context);

  int ibv_destroy_comp_channel(long channel);

  long ibv_create_cq(long context, int entries, long tag, long channel, int vector);

  int ibv_destroy_cq(long queue);

  int ibv_get_cq_event(long channel, long[] queue, long[] tag);

  void ibv_ack_cq_events(long queue, int events);

  long ibv_create_qp(long domain, long attributes);

  int ibv_modify_qp(long pair, long attributes, int mask);

  int ibv_destroy_qp(long pair);

  String ibv_wc_status_str(int status);
}
