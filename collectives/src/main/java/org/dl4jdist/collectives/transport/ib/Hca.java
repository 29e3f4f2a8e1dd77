package org.dl4jdist.collectives.transport.ib;

import com.sun.jna.Native;
import java.io.IOException;
import java.util.function.LongConsumer;
import org.dl4jdist.collectives.memory.Linux;
import org.dl4jdist.collectives.memory.Memory;
import org.dl4jdist.collectives.transport.DeclinedException;
import org.dl4jdist.collectives.transport.DeviceSlots;
import org.dl4jdist.collectives.transport.Reactor;

/** An adapter that one rank has opened: its protection domain, and its completion channel. */
final class Hca implements AutoCloseable {
  private static final int EPERM = 1;
  private static final int ENOMEM = 12;

  /** The keys by which this adapter and its peers name registered memory. */
  record Keys(int local, int remote) {}

  final Verbs verbs;
  final long context;
  final long domain;
  final CompletionChannel channel;
  private final Linux linux;
  private final String name;
  private final Resources resources = new Resources();

  Hca(Verbs verbs, Linux linux, String name, Reactor reactor) throws DeclinedException {
    this.verbs = verbs;
    this.linux = linux;
    this.name = name;
    try {
      context = openDevice();
      domain =
          own(resources, verbs.ibv_alloc_pd(context), "allocate a domain", verbs::ibv_dealloc_pd);
      long handle =
          own(
              resources,
              verbs.ibv_create_comp_channel(context),
              "create a completion channel",
              verbs::ibv_destroy_comp_channel);
      channel = new CompletionChannel(verbs, linux, handle, reactor);
      resources.onClose(channel::close);
    } catch (IOException e) {
      resources.close();
      throw new DeclinedException(String.valueOf(e.getMessage()), true);
    }
  }

  private long openDevice() throws DeclinedException {
    int[] count = {0};
    try (Resources listing = new Resources()) {
      long list =
          own(listing, verbs.ibv_get_device_list(count), "be listed", verbs::ibv_free_device_list);
      for (int i = 0; i < count[0]; i++) {
        long device = Memory.getLong(list + (long) i * Long.BYTES);
        if (verbs.ibv_get_device_name(device).equals(name)) {
          return own(
              resources, verbs.ibv_open_device(device), "be opened", verbs::ibv_close_device);
        }
      }
    }
    throw new DeclinedException(
        "libibverbs does not see "
            + name
            + "; install its provider (ibverbs-providers), and give a container /dev/infiniband",
        true);
  }

  /** Registers host memory until {@code owner} closes. */
  Keys register(Resources owner, long address, long bytes, int access) throws DeclinedException {
    return keys(owner, verbs.ibv_reg_mr(domain, address, bytes, access), bytes);
  }

  /** Registers GPU memory until {@code owner} closes: as a dma-buf, or else through peermem. */
  Keys register(Resources owner, DeviceSlots.Block block, long bytes, int access)
      throws DeclinedException {
    long region = block.dmaBuf() < 0 ? 0 : registerDmaBuf(block, bytes, access);
    return region == 0
        ? register(owner, block.address(), bytes, access)
        : keys(owner, region, bytes);
  }

  private long registerDmaBuf(DeviceSlots.Block block, long bytes, int access) {
    try {
      return verbs.ibv_reg_dmabuf_mr(domain, 0, bytes, block.address(), block.dmaBuf(), access);
    } catch (UnsatisfiedLinkError oldLibrary) {
      return 0;
    }
  }

  private Keys keys(Resources owner, long region, long bytes) throws DeclinedException {
    int error = Native.getLastError();
    if (region == 0) {
      throw refusal("register " + bytes + " bytes", error);
    }
    owner.onClose(() -> verbs.ibv_dereg_mr(region));
    return new Keys((int) Field.MR_LKEY.get(region), (int) Field.MR_RKEY.get(region));
  }

  /** Checks what a verb has just created, and hands it to {@code owner} to destroy. */
  long own(Resources owner, long handle, String action, LongConsumer destroy)
      throws DeclinedException {
    if (handle == 0) {
      throw refusal(action, Native.getLastError());
    }
    owner.onClose(() -> destroy.accept(handle));
    return handle;
  }

  /** Checks the result of a verb that returns an error number. */
  void check(int error, String action) throws DeclinedException {
    if (error != 0) {
      throw refusal(action, error);
    }
  }

  String describe(int error) {
    return linux.describe(Math.abs(error));
  }

  private DeclinedException refusal(String action, int error) {
    String reason = name + " could not " + action + ": " + describe(error);
    long limit = linux.lockedMemoryLimit();
    if ((error == ENOMEM || error == EPERM) && limit >= 0) {
      reason +=
          " (the locked-memory limit is %d KiB; raise it with ulimit -l unlimited, memlock in /etc/security/limits.conf, or docker's --ulimit memlock=-1)"
              .formatted(limit >> 10);
    }
    return new DeclinedException(reason, true);
  }

  @Override
  public void close() {
    resources.close();
  }
}
