package org.dl4jdist;

import java.util.List;
import java.util.stream.Stream;
import org.dl4jdist.parallel.network.Network;
import org.dl4jdist.testing.MeshModels;
import org.dl4jdist.testing.SameResult;
import org.dl4jdist.testing.TestModel;
import org.dl4jdist.testing.TestModel.Trait;
import org.dl4jdist.testing.TestModels;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.nd4j.linalg.api.buffer.DataType;

class PipelineParallelTest {
  private static List<TestModel> withLayers(int least, List<TestModel> models) {
    return models.stream()
        .filter(
            model ->
                Network.of(model.builder().apply(DataType.DOUBLE)).graph().nodes().size() >= least)
        .toList();
  }

  private static Stream<DynamicTest> table(int ranks, String options, int half) {
    // BatchNorm is exact only with one micro-batch.
    return withLayers(ranks, TestModels.everyNth(TestModels.all(), 2, half)).stream()
        .flatMap(
            model ->
                SameResult.on(ranks, "pp=" + ranks + (model.has(Trait.BATCH_NORM) ? "" : options))
                    .tests(List.of(model)));
  }

  /** Returns each model on either two or three ranks. */
  private static Stream<DynamicTest> table(int half) {
    return Stream.concat(table(2, ",micro=3", half), table(3, ",micro=2,schedule=gpipe", 1 - half));
  }

  @TestFactory
  Stream<DynamicTest> halfOfTheTable() {
    return table(0);
  }

  @Tag("mesh")
  @TestFactory
  Stream<DynamicTest> theOtherHalfOfTheTable() {
    return table(1);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          2 | pp=2,micro=3,schedule=interleaved
          3 | pp=3,micro=4,schedule=interleaved,recompute=true
          2 | pp=2,micro=2,schedule=interleaved,cut=attention0+MLP0+mlp1+next+layer1
          """)
  void interleavedStagesKeepATiedGptExact(int ranks, String strategy) {
    SameResult.on(ranks, strategy).require(MeshModels.gptAdam().withSteps(3));
  }

  @Test
  void aFrozenEmbeddingMayBeTiedAcrossStages() {
    SameResult.on(2, "pp=2,micro=2").require(MeshModels.gptWithFrozenEmbedding().withSteps(3));
  }

  @Test
  void skipEdgesCrossSeveralStages() {
    SameResult.on(2, "pp=2,chunks=2,micro=3,clip=0.3")
        .require(TestModels.named("graph with skip edges"));
  }
}
