package org.dl4jdist.collectives.executor.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.dl4jdist.collectives.Device;
import org.dl4jdist.collectives.algorithm.Algorithm;
import org.dl4jdist.collectives.algorithm.Protocol;
import org.dl4jdist.collectives.conformance.ArbitraryBits;
import org.dl4jdist.collectives.conformance.Case;
import org.dl4jdist.collectives.conformance.GpuArena;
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
              try (GpuArena arena = new GpuArena(Cuda.forLocalRank(world.rank()), 1 << 20)) {
                ArbitraryBits.check(world, arena);
              }
            });
  }

  private static void inBothProtocols(Ranks ranks, List<Case> cases) {
    for (Protocol protocol : Protocol.values()) {
      OnGpu.check(ranks.with("NCCL_PROTO", protocol.label()), cases);
    }
  }
}
