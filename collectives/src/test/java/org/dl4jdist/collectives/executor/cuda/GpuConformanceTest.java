package org.dl4jdist.collectives.executor.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import java.util.List;
import java.util.Random;
import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.Device;
import org.dl4jdist.collectives.ElementType;
import org.dl4jdist.collectives.ReduceOp;
import org.dl4jdist.collectives.algorithm.Algorithm;
import org.dl4jdist.collectives.algorithm.Protocol;
import org.dl4jdist.collectives.conformance.Case;
import org.dl4jdist.collectives.cuda.Cuda;
import org.dl4jdist.collectives.cuda.OnStandIn;
import org.dl4jdist.collectives.cuda.StandIn;
import org.dl4jdist.collectives.engine.Ranks;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** The host executor's cases, through JCuda and the kernel's source, with ranks as threads. */
@ExtendWith(OnStandIn.class)
class GpuConformanceTest {
  private static final List<Case> STANDARD = Case.standard(20_011);

  @Test
  void everyCasePassesByPeerAccess() {
    StandIn.takeAccessedPairs();
    inBothProtocols(OnGpu.ranks(3), STANDARD);
    assertThat(StandIn.takeAccessedPairs())
        .containsExactly("0>1", "0>2", "1>0", "1>2", "2>0", "2>1");
  }

  @Test
  void everyCasePassesThroughPinnedMemoryWhereThereIsNoPeerAccess() {
    StandIn.takeAccessedPairs();
    StandIn.linkPeers(false);
    try {
      inBothProtocols(OnGpu.ranks(2), STANDARD);
    } finally {
      StandIn.linkPeers(true);
    }
    assertThat(StandIn.takeAccessedPairs()).isEmpty();
  }

  @Test
  void everyCasePassesAcrossTcp() {
    inBothProtocols(OnGpu.ranks(2).withEach("NCCL_HOSTID", rank -> "node" + rank), STANDARD);
  }

  @Test
  void everyAlgorithmRunsOnTwoUnequalNodes() {
    for (Algorithm algorithm : Algorithm.values()) {
      for (Protocol protocol : Protocol.values()) {
        OnGpu.check(
            OnGpu.ranks(5)
                .withEach("NCCL_HOSTID", rank -> "node" + rank / 3)
                .with("NCCL_ALGO", algorithm.label())
                .with("NCCL_PROTO", protocol.label())
                .with("NCCL_MAX_NCHANNELS", 1),
            Case.random(2L * algorithm.ordinal() + protocol.ordinal(), 16, 2049));
      }
    }
  }

  @Test
  void manyChannelsShareTheWork() {
    inBothProtocols(OnGpu.ranks(3).with("NCCL_MIN_NCHANNELS", 4), Case.random(1, 30, 8193));
  }

  @Test
  void ranksShareOneGpuWithTheDefaultSettings() {
    Ranks.of(2)
        .run(world -> OnGpu.check(world, Cuda.gpu(Device.cuda(0)), Case.random(2, 20, 32_769)));
  }

  @Test
  void oneRankNeedsNoConnection() {
    OnGpu.check(OnGpu.ranks(1), STANDARD);
  }

  @Test
  void p2pDisableOnOneRankKeepsItsMemoryPrivate() {
    StandIn.takeAccessedPairs();
    OnGpu.check(
        OnGpu.ranks(3).withEach("NCCL_P2P_DISABLE", rank -> rank == 2 ? 1 : 0),
        Case.random(3, 20, 2049));
    assertThat(StandIn.takeAccessedPairs()).containsExactly("0>1", "1>0");
  }

  @Test
  void arbitraryBitsReduceAsOnTheHost() {
    OnGpu.ranks(2)
        .run(
            world -> {
              try (OnGpu on = new OnGpu(world)) {
                for (ElementType type : ElementType.values()) {
                  for (ReduceOp reduction : ReduceOp.values()) {
                    if (type != ElementType.BOOL && reduction.supports(type)) {
                      Buffer host = awkwardValues(type, world.rank());
                      Buffer device = on.copyOf(host);
                      world.run(Call.allReduce(host, host, reduction));
                      world.run(Call.allReduce(device, device, reduction));
                      assertThat(bits(on.download(device)))
                          .as("%s of %s", reduction, type)
                          .isEqualTo(bits(host));
                    }
                  }
                }
              }
            });
  }

  private static void inBothProtocols(Ranks ranks, List<Case> cases) {
    for (Protocol protocol : Protocol.values()) {
      OnGpu.check(ranks.with("NCCL_PROTO", protocol.label()), cases);
    }
  }

  /** Random bits, after every pairing of both zeros and a NaN (or 0, the least value and -1). */
  private static Buffer awkwardValues(ElementType type, int rank) {
    byte[] bytes = new byte[1024 * type.bytes()];
    new Random(rank).nextBytes(bytes);
    for (int i = 0; i < 9; i++) {
      int kind = rank == 0 ? i / 3 : i % 3;
      for (int b = 0; b < type.bytes(); b++) {
        boolean sign = kind == 1 && b == type.bytes() - 1;
        bytes[i * type.bytes() + b] = (byte) (kind == 2 ? 0xFF : sign ? 0x80 : 0);
      }
    }
    Buffer buffer = Buffer.allocate(1024, type);
    buffer.view().put(bytes);
    return buffer;
  }

  /** Returns each element's bits, with one pattern for all NaNs. */
  private static long[] bits(Buffer buffer) {
    int width = buffer.type().bytes();
    long infinity =
        switch (buffer.type()) {
          case FLOAT16 -> 0x7C00;
          case BFLOAT16 -> 0x7F80;
          case FLOAT32 -> 0x7F80_0000;
          case FLOAT64 -> 0x7FF0_0000_0000_0000L;
          default -> Long.MAX_VALUE;
        };
    long[] bits = new long[(int) buffer.count()];
    ByteBuffer view = buffer.view();
    for (int i = 0; i < buffer.count(); i++) {
      for (int b = 0; b < width; b++) {
        bits[i] |= (view.get() & 0xFFL) << (8 * b);
      }
      if ((bits[i] & ~(1L << (8 * width - 1))) > infinity) {
        bits[i] = -1;
      }
    }
    return bits;
  }
}
