package org.dl4jdist.checkpoint;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.dl4jdist.checkpoint.NumberedState.Cut;
import org.dl4jdist.group.LocalRanks;
import org.dl4jdist.parallel.shard.Parameter;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.nd4j.linalg.learning.config.Adam;

class CheckpointFilesTest {
  @TempDir Path folder;

  @Test
  void anyCutOnThreeRanksOpensUnderAnyCutOnTwo() {
    LocalRanks.of(3)
        .run(
            world -> {
              for (Cut cut : Cut.values()) {
                try (var checkpoints = new Checkpoints(world, new NumberedState(world, cut, 5))) {
                  checkpoints.values().put("best \"loss\"", "0.25 from rank " + world.rank());
                  checkpoints.save(CheckpointPolicy.in(folder.resolve(cut.name())));
                }
              }
            });
    LocalRanks.of(2)
        .run(
            world -> {
              for (Cut cut : Cut.values()) {
                var state = new NumberedState(world, cut, 0);
                try (var checkpoints = new Checkpoints(world, state)) {
                  for (Cut saved : Cut.values()) {
                    state.moveTo(0);
                    checkpoints.load(folder.resolve(saved.name()));
                    state.assertIsAt(5);
                    assertThat(checkpoints.values())
                        .isEqualTo(Map.of("best \"loss\"", "0.25 from rank 0"));
                  }
                }
              }
            });
  }

  @Test
  void replicasShareTheWritingAndARankReadsOnlyItsBlocks() {
    List<Parameter> large =
        List.of(
            NumberedState.parameter("a", 'f', new Adam(), 1024, 1024),
            NumberedState.parameter("b", 'c', new Adam(), 2, 2));
    LocalRanks.of(2)
        .run(
            world -> {
              var whole = new NumberedState(large, world, Cut.REPLICATED, 1);
              Path saved;
              try (var checkpoints = new Checkpoints(world, whole)) {
                saved = checkpoints.save(CheckpointPolicy.in(folder));
              }
              var half = new NumberedState(large, world, Cut.FLAT, 0);
              try (var reader = new CheckpointReader(saved)) {
                assertThat(reader.manifest().files())
                    .hasSize(2)
                    .allSatisfy(file -> assertThat(file.pieces()).hasSize(1));
                reader.read(half.holdings());
                // Half of 24 MiB, with a block of margin for each tensor and for the header.
                assertThat(reader.bytesVerified()).isBetween(12L << 20, (16L << 20) + 1000);
              }
              half.restore(whole.position(), null);
              half.assertIsAt(1);
            });
  }

  @Test
  void theNewestIsTheLastSavedAndOnlyOlderCheckpointsAreDeleted() throws IOException {
    Files.writeString(folder.resolve("notes.txt"), "mine");
    LocalRanks.of(2)
        .run(
            world -> {
              var state = new NumberedState(world, Cut.FLAT, 0);
              try (var checkpoints = new Checkpoints(world, state)) {
                assertThat(checkpoints.loadIfPresent(folder)).isEmpty();
                assertThat(checkpoints.loadIfPresent(folder.resolve("absent"))).isEmpty();
                for (int step : new int[] {9, 10, 10, 2}) {
                  state.moveTo(step);
                  checkpoints.save(CheckpointPolicy.in(folder).keepLast(2));
                }
                checkpoints.load(folder.resolve("save-000003-step-10"));
                state.assertIsAt(10);
                assertThat(checkpoints.load(folder).folder()).hasFileName("save-000004-step-2");
                state.assertIsAt(2);
              }
            });
    assertThat(Folders.names(folder))
        .containsExactly("notes.txt", "save-000003-step-10", "save-000004-step-2");
  }

  @Test
  void aBackgroundSaveHoldsTheStepAtWhichItBegan() {
    CountDownLatch movedOn = new CountDownLatch(2);
    Disk slow =
        new Disk(
            path -> {
              try {
                assertThat(movedOn.await(60, TimeUnit.SECONDS)).isTrue();
              } catch (InterruptedException e) {
                throw new IOException(e);
              }
            });
    LocalRanks.of(2)
        .run(
            world -> {
              var state = new NumberedState(world, Cut.FLAT, 1);
              try (var checkpoints = new Checkpoints(world, state, slow)) {
                var saved = checkpoints.saveInBackground(CheckpointPolicy.in(folder));
                state.moveTo(2);
                world.barrier();
                movedOn.countDown();
                assertThat(checkpoints.load(folder).folder()).isEqualTo(saved.join());
                state.assertIsAt(1);
              }
            });
  }

  @Test
  void aFolderThatTheRanksDoNotShareFailsTheFirstSaveOnAllOfThem() throws IOException {
    LocalRanks.of(2)
        .run(
            world -> {
              var own = CheckpointPolicy.in(folder.resolve("disk" + world.rank()));
              try (var checkpoints =
                  new Checkpoints(world, new NumberedState(world, Cut.REPLICATED, 1))) {
                assertThatIOException()
                    .isThrownBy(() -> checkpoints.save(own))
                    .withMessageContainingAll("rank 1", "do not share the folder");
                checkpoints.saveInBackground(own);
                assertThatIOException()
                    .isThrownBy(checkpoints::await)
                    .withMessageContainingAll("background", "do not share the folder");
              }
            });
    assertThat(Folders.names(folder.resolve("disk0"))).isEmpty();
  }
}
