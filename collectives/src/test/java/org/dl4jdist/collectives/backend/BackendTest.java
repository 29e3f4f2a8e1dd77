package org.dl4jdist.collectives.backend;

import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import org.dl4jdist.collectives.DistributedException;
import org.dl4jdist.collectives.settings.Settings;
import org.dl4jdist.collectives.settings.Variable;
import org.junit.jupiter.api.Test;

class BackendTest {
  @Test
  void anUnknownBackendListsThoseAvailable() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Backend.connect(Settings.builder().backend("gloo").build()))
        .withMessageContaining("'gloo'")
        .withMessageContaining("[engine, mpi, nccl]");
  }

  @Test
  void severalRanksThatMpiDidNotStartAreToldHowToStart() {
    Settings settings =
        Settings.builder().backend("mpi").rank(0).size(2).master("127.0.0.1", 1).build();
    assertThatExceptionOfType(DistributedException.class)
        .isThrownBy(() -> Backend.connect(settings))
        .withMessageContaining("Start them with mpirun");
  }

  @Test
  void aMissingMpiLibraryIsNamedWithTheVariableThatPointsToIt() {
    Settings settings =
        Settings.builder().backend("mpi").set(Variable.MPI_LIBRARY, "/nowhere/libmpi.so").build();
    assertThatExceptionOfType(DistributedException.class)
        .isThrownBy(() -> Backend.connect(settings))
        .withMessageContaining("could not load /nowhere/libmpi.so")
        .withMessageContaining("set DL4J_DIST_MPI_LIBRARY");
  }

  @Test
  void aMissingNcclLibraryIsNamedWithTheVariableThatPointsToIt() {
    Settings settings =
        Settings.builder()
            .backend("nccl")
            .set(Variable.NCCL_LIBRARY, "/nowhere/libnccl.so")
            .build();
    assertThatExceptionOfType(DistributedException.class)
        .isThrownBy(() -> Backend.connect(settings))
        .withMessageContaining("could not load /nowhere/libnccl.so")
        .withMessageContaining("set DL4J_DIST_NCCL_LIBRARY");
  }
}
