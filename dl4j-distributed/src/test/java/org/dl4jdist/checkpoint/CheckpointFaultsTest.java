package org.dl4jdist.checkpoint;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import org.dl4jdist.checkpoint.NumberedState.Cut;
import org.dl4jdist.group.LocalRanks;
import org.dl4jdist.group.ProcessGroup;
import org.dl4jdist.parallel.shard.Parameter;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.nd4j.linalg.learning.config.AdaMax;
import org.nd4j.linalg.learning.config.Adam;

class CheckpointFaultsTest {
  private static final String SECOND_FILE = "rank-00001.safetensors";
  private static final List<Parameter> ONE_PARAMETER = NumberedState.MODEL.subList(0, 1);

  @TempDir Path folder;

  private interface Damage {
    void to(Path checkpoint) throws IOException;
  }

  private record Case(Damage damage, String... expected) {}

  private static Path save(ProcessGroup world, Path root, int step, Disk disk) throws IOException {
    var state = new NumberedState(ONE_PARAMETER, world, Cut.FIRST_AXIS, step);
    try (var checkpoints = new Checkpoints(world, state, disk)) {
      return checkpoints.save(CheckpointPolicy.in(root).keepLast(1));
    }
  }

  /** A killed job leaves the folder as it was before one of the save's changes. */
  @Test
  void aKillAtAnyPointOfASaveLeavesACheckpointAndRoomForTheNext() {
    Path root = folder.resolve("run");
    List<Path> images = new ArrayList<>();
    Disk photographed =
        new Disk(
            path -> {
              synchronized (images) {
                images.add(Folders.copy(root, folder.resolve("image" + images.size())));
              }
            });
    LocalRanks.of(2)
        .run(
            world -> {
              save(world, root, 1, Disk.PLAIN);
              save(world, root, 2, photographed);
            });
    Set<Integer> steps = new HashSet<>();
    LocalRanks.of(1)
        .run(
            world -> {
              var state = new NumberedState(ONE_PARAMETER, world, Cut.FLAT, 0);
              try (var checkpoints = new Checkpoints(world, state)) {
                for (Path image : images) {
                  int step = checkpoints.load(image).iteration();
                  state.assertIsAt(step);
                  steps.add(step);
                  state.moveTo(3);
                  Path next = checkpoints.save(CheckpointPolicy.in(image).keepLast(1));
                  assertThat(Folders.names(image)).containsExactly(CheckpointFolder.nameOf(next));
                }
              }
            });
    assertThat(images).hasSizeGreaterThan(15);
    assertThat(steps).containsExactlyInAnyOrder(1, 2);
  }

  @Test
  void aFullDiskAtAnyPointOfASaveFailsOnAllRanksAndLosesNothing() {
    LocalRanks.of(2)
        .run(
            world -> {
              Path first = save(world, folder, 1, Disk.PLAIN);
              var state = new NumberedState(ONE_PARAMETER, world, Cut.FIRST_AXIS, 0);
              AtomicInteger room = new AtomicInteger();
              Disk small =
                  new Disk(
                      path -> {
                        if (room.decrementAndGet() == 0) {
                          throw new IOException("No space left on device");
                        }
                      });
              try (var checkpoints = new Checkpoints(world, state, small)) {
                // Each rank writes a header and three tensors; rank 0 makes five more changes.
                for (int point = 1; point <= 4 + 9; point++) {
                  int full = point <= 4 ? 1 : 0;
                  room.set(world.rank() == full ? point - 4 * (1 - full) : -1);
                  state.moveTo(2);
                  assertThatIOException()
                      .isThrownBy(() -> checkpoints.save(CheckpointPolicy.in(folder).keepLast(1)))
                      .withMessageContainingAll("rank " + full, "No space left");
                  assertThat(checkpoints.load(folder).folder()).isEqualTo(first);
                  state.assertIsAt(1);
                }
                state.moveTo(2);
                Path next = checkpoints.save(CheckpointPolicy.in(folder).keepLast(1));
                assertThat(Folders.names(folder)).containsExactly(CheckpointFolder.nameOf(next));
              }
            });
  }

  private static Damage edit(String from, String to) {
    return checkpoint -> {
      Path manifest = checkpoint.resolve(ManifestFile.NAME);
      assertThat(Files.readString(manifest)).contains(from);
      Files.writeString(manifest, Files.readString(manifest).replace(from, to));
    };
  }

  private static Damage flip(int index) {
    return checkpoint -> {
      byte[] bytes = Files.readAllBytes(checkpoint.resolve(SECOND_FILE));
      bytes[Math.floorMod(index, bytes.length)] ^= 1;
      Files.write(checkpoint.resolve(SECOND_FILE), bytes);
    };
  }

  private static Damage halve(String name) {
    return checkpoint -> {
      byte[] bytes = Files.readAllBytes(checkpoint.resolve(name));
      Files.write(checkpoint.resolve(name), Arrays.copyOf(bytes, bytes.length / 2));
    };
  }

  private static Damage delete(String name) {
    return checkpoint -> Files.delete(checkpoint.resolve(name));
  }

  private static Damage manifestOf(String text) {
    return checkpoint -> Files.writeString(checkpoint.resolve(ManifestFile.NAME), text);
  }

  private static void linkOutside(Path checkpoint) throws IOException {
    Path outside = Files.move(checkpoint.resolve(SECOND_FILE), checkpoint.resolveSibling("moved"));
    Files.createSymbolicLink(checkpoint.resolve(SECOND_FILE), outside);
  }

  @Test
  void aDamagedFileIsNamedOnAllRanksAndTheModelStaysAsItWas() {
    List<Case> cases =
        List.of(
            new Case(delete(SECOND_FILE), SECOND_FILE + " is missing"),
            new Case(halve(SECOND_FILE), SECOND_FILE + " is truncated"),
            new Case(flip(-1), SECOND_FILE + " was altered"),
            new Case(flip(12), SECOND_FILE + " was altered"),
            new Case(delete(ManifestFile.NAME), "manifest.json is missing"),
            new Case(delete(ManifestFile.CHECKSUM_NAME), "manifest.sha256 is missing"),
            new Case(halve(ManifestFile.NAME), "manifest.json is damaged"),
            new Case(manifestOf(""), "manifest.json is damaged"),
            new Case(manifestOf("[".repeat(100_000)), "manifest.json is damaged"),
            new Case(manifestOf("{\"format\":1,\"run\":null}"), "manifest.json is damaged"),
            new Case(edit("\"iteration\" : 4", "\"iteration\" : 5"), "manifest.json", "altered"),
            new Case(edit("\"format\" : 1", "\"format\" : 2"), "format 2", "newer", "Upgrade"),
            new Case(edit(SECOND_FILE, "../" + SECOND_FILE), "only name rank files in its own"),
            new Case(edit(SECOND_FILE, "/" + SECOND_FILE), "only name rank files in its own"),
            new Case(edit("\"start\" : ", "\"start\" : 9999"), "lies outside rank-"),
            new Case(CheckpointFaultsTest::linkOutside, SECOND_FILE, "leads outside"));
    LocalRanks.of(2)
        .run(
            world -> {
              Path good = save(world, folder.resolve("good"), 4, Disk.PLAIN);
              var state = new NumberedState(ONE_PARAMETER, world, Cut.FIRST_AXIS, 1);
              try (var checkpoints = new Checkpoints(world, state)) {
                for (Case each : cases) {
                  Path root = folder.resolve("case" + cases.indexOf(each));
                  world.onRankZero(
                      () ->
                          each.damage()
                              .to(
                                  Folders.copy(good.getParent(), root)
                                      .resolve(good.getFileName())));
                  assertThatIOException()
                      .isThrownBy(() -> checkpoints.loadIfPresent(root))
                      .withMessageContainingAll(each.expected());
                  state.assertIsAt(1);
                }
              }
            });
  }

  @Test
  void anotherModelsCheckpointNamesTheFirstParameterThatDiffers() {
    Parameter wider = NumberedState.parameter("0_W", 'f', new Adam(), 7, 6);
    Parameter otherUpdater = NumberedState.parameter("0_W", 'f', new AdaMax(), 7, 5);
    Map<List<Parameter>, String> messages =
        Map.of(
            List.of(wider, NumberedState.MODEL.get(1)),
            "[7, 5], order f, Adam) where this model has 0_W (DOUBLE [7, 6]",
            List.of(otherUpdater),
            "Adam) where this model has 0_W (DOUBLE [7, 5], order f, AdaMax)",
            NumberedState.MODEL,
            "nothing more where this model has 0_b");
    LocalRanks.of(1)
        .run(
            world -> {
              save(world, folder, 4, Disk.PLAIN);
              for (var each : messages.entrySet()) {
                var state = new NumberedState(each.getKey(), world, Cut.FLAT, 1);
                try (var checkpoints = new Checkpoints(world, state)) {
                  assertThatIOException()
                      .isThrownBy(() -> checkpoints.load(folder))
                      .withMessageContaining(each.getValue());
                }
                state.assertIsAt(1);
              }
            });
  }
}
