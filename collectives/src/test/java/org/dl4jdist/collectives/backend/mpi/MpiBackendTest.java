package org.dl4jdist.collectives.backend.mpi;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.dl4jdist.collectives.backend.mpi.Mpirun.Result;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

@Tag("mpi")
class MpiBackendTest {
  private static void assertPasses(Mpirun mpi, int ranks, String... parts) throws Exception {
    Result result = mpi.run(ranks, Map.of(), MpiPrograms.class, parts);
    assertThat(result.status()).as(result.output()).isZero();
    for (String part : parts) {
      for (int rank = 0; rank < ranks; rank++) {
        assertThat(result.output()).contains(part + " passed on rank " + rank);
      }
    }
  }

  @ParameterizedTest
  @EnumSource
  void theConformanceCasesPassWholeInPiecesAndOnSubgroups(Mpirun mpi) throws Exception {
    assertPasses(mpi, 3, "cases", "pieces", "groups");
  }

  @Test
  void theEngineAndOpenMpiAgreeBitForBitOnIntegers() throws Exception {
    assertPasses(Mpirun.OPEN_MPI, 3, "engine");
  }

  @Test
  void aCountPastTwoToTheThirtyFirstIsReduced() throws Exception {
    assertPasses(Mpirun.OPEN_MPI, 2, "huge");
  }

  @ParameterizedTest
  @EnumSource(names = {"OPEN_MPI", "MPICH"})
  void anAbortReachesTheOtherRanksWithItsCause(Mpirun mpi) throws Exception {
    assertThat(mpi.run(2, Map.of(), MpiPrograms.class, "abort").output())
        .contains("rank 0 saw: Rank 1 failed: java.lang.IllegalStateException: bad record");
  }

  @Test
  void anUncaughtExceptionEndsTheJobEvenInAPatientCall() throws Exception {
    Result result = Mpirun.OPEN_MPI.run(2, Map.of(), MpiPrograms.class, "throw");
    assertThat(result.status()).isNotZero();
    assertThat(result.output()).contains("bad record");
  }

  @Test
  void aShortMessageIsNotTakenInSilence() throws Exception {
    assertThat(Mpirun.OPEN_MPI.run(2, Map.of(), MpiPrograms.class, "short").output())
        .contains("rank 0 saw: Expected 3 elements from rank 1, which sent 2")
        .contains("rank 1 saw: Rank 0: Expected 3 elements");
  }

  @Test
  void aLibraryWithAnotherBinaryInterfaceIsRefused() throws Exception {
    String library = Mpirun.MPICH.prefix().resolve("lib/libmpi_abi.so").toString();
    Result result =
        Mpirun.MPICH.run(1, Map.of("DL4J_DIST_MPI_LIBRARY", library), MpiPrograms.class, "cases");
    assertThat(result.output()).contains("neither Open MPI's nor MPICH's binary interface");
  }

  @Test
  void mpichsHandlesMatchItsHeader() throws Exception {
    String header = Files.readString(Mpirun.MPICH.prefix().resolve("include/mpi.h"));
    for (Constant constant : Constant.values()) {
      Matcher definition =
          Pattern.compile("#define MPI_" + constant + "(?:_T)?\\s.*0x(\\p{XDigit}+)")
              .matcher(header);
      assertThat(definition.find()).as("%s is defined", constant).isTrue();
      assertThat(constant.mpichValue).isEqualTo(Integer.parseInt(definition.group(1), 16));
    }
  }
}
