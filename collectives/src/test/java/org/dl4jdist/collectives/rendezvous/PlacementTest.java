package org.dl4jdist.collectives.rendezvous;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.util.Arrays;
import java.util.stream.Collectors;
import org.dl4jdist.collectives.rendezvous.Placement.Launcher;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PlacementTest {
  private static final String STEP = "SLURM_PROCID=5 SLURM_STEP_NUM_TASKS=6 SLURM_JOB_ID=77 ";

  private static Placement of(String variables) {
    return Placement.of(
        Arrays.stream(variables.split(" "))
            .map(pair -> pair.split("=", 2))
            .collect(Collectors.toMap(pair -> pair[0], pair -> pair[1])));
  }

  @ParameterizedTest
  @CsvSource({
    "HOME=/, NONE, 0, 1, true",
    "SLURM_PROCID=0 SLURM_NTASKS=8, NONE, 0, 1, true",
    "JOB_COMPLETION_INDEX=3, NONE, 0, 1, true",
    "RANK=1 WORLD_SIZE=4, ENVIRONMENT, 1, 4, false",
    "RANK=1 WORLD_SIZE=4 LOCAL_WORLD_SIZE=4, ENVIRONMENT, 1, 4, true",
    STEP + "RANK=1 WORLD_SIZE=2 TORCHELASTIC_USE_AGENT_STORE=True, TORCHRUN, 1, 2, false",
    STEP + "OMPI_COMM_WORLD_RANK=2 OMPI_COMM_WORLD_SIZE=3, OPEN_MPI, 2, 3, false",
    STEP + "PMI_RANK=2 PMI_SIZE=3 MPI_LOCALNRANKS=3, MPICH, 2, 3, true",
    STEP + "PMI_RANK=5 PMI_SIZE=6 SLURM_STEP_NUM_NODES=1, SLURM, 5, 6, true",
    "JOB_COMPLETION_INDEX=3 WORLD_SIZE=4, KUBERNETES, 3, 4, false"
  })
  void theInnermostLauncherSaysWhoWeAre(
      String variables, Launcher launcher, int rank, int size, boolean oneMachine) {
    assertThat(of(variables))
        .extracting(Placement::launcher, Placement::rank, Placement::size, Placement::oneMachine)
        .containsExactly(launcher, rank, size, oneMachine);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "n1|n1",
        "a,b|a",
        "gpu[08-11,15],x|gpu08",
        "r[1-2]n[07,09]|r1n07",
        "a-b[3]-ib|a-b3-ib"
      })
  void slurmRanksMeetOnTheFirstNodeOfTheStep(String nodes, String first) {
    assertThat(of(STEP + "SLURM_STEP_NODELIST=" + nodes).masterHost()).contains(first);
  }

  @Test
  void slurmStepsTakeDifferentPortsUnlessOneIsGiven() {
    assertThat(of(STEP + "SLURM_STEP_ID=0").masterPort())
        .isBetween(20000, 29000)
        .isNotEqualTo(of(STEP + "SLURM_STEP_ID=1").masterPort());
    assertThat(of(STEP + "MASTER_PORT=1234").masterPort()).isEqualTo(1234);
  }

  @ParameterizedTest
  @CsvSource({
    "RANK=1, WORLD_SIZE is not",
    "WORLD_SIZE=2, RANK is not",
    "RANK=2 WORLD_SIZE=2, ranks go from 0 to 1",
    "RANK=-1 WORLD_SIZE=2, RANK=-1 is not valid",
    "RANK=0 WORLD_SIZE=0, WORLD_SIZE=0 is not valid",
    "RANK=0 WORLD_SIZE=2 MASTER_PORT=http, from 1 to 65535"
  })
  void badVariablesAreNamed(String variables, String words) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> of(variables))
        .withMessageContaining(words);
  }
}
