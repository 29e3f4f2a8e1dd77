package org.dl4jdist.group;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * A group's ranks laid out on a grid with named axes. Ranks fill the grid node by node with the
 * last axis varying fastest, so the groups along the last axis stay within a node where the sizes
 * allow.
 *
 * <pre>{@code
 * try (DeviceMesh mesh = DeviceMesh.of(world, List.of("dp", "tp"), -1, 2)) {
 *   mesh.group("tp").allReduce(x);
 * }
 * }</pre>
 */
public final class DeviceMesh implements AutoCloseable {
  private final ProcessGroup parent;
  private final List<String> axes;
  private final int[] sizes;

  /** The parent's rank at each cell, in row-major order. */
  private final List<Integer> ranks;

  private final Map<List<String>, ProcessGroup> shared = new HashMap<>();
  private final List<ProcessGroup> made = new ArrayList<>();

  private DeviceMesh(ProcessGroup parent, List<String> axes, int[] sizes) {
    this.parent = parent;
    this.axes = axes;
    this.sizes = sizes;
    Map<Integer, Integer> firstRankOfNode = new HashMap<>();
    for (int rank = 0; rank < parent.size(); rank++) {
      firstRankOfNode.putIfAbsent(parent.nodeOf(rank), rank);
    }
    this.ranks =
        IntStream.range(0, parent.size())
            .boxed()
            .sorted(Comparator.comparing(rank -> firstRankOfNode.get(parent.nodeOf(rank))))
            .toList();
  }

  /**
   * Lays out the group. Nothing is sent until an axis's group is asked for.
   *
   * @param sizes one for each axis; one of them may be -1, for the ranks left over
   * @throws IllegalArgumentException if the sizes do not multiply to the number of ranks
   */
  public static DeviceMesh of(ProcessGroup group, List<String> axes, int... sizes) {
    if (axes.isEmpty() || axes.size() != sizes.length || new HashSet<>(axes).size() < axes.size()) {
      throw new IllegalArgumentException(
          "A mesh needs distinct axes and a size for each, not "
              + axes
              + " and "
              + Arrays.toString(sizes));
    }
    int[] resolved = sizes.clone();
    double known =
        Arrays.stream(sizes).filter(size -> size > 0).asDoubleStream().reduce(1, (a, b) -> a * b);
    int open = IntStream.range(0, sizes.length).filter(i -> sizes[i] == -1).findFirst().orElse(-1);
    if (open >= 0) {
      resolved[open] = (int) (group.size() / known);
      known *= resolved[open];
    }
    if (known != group.size() || Arrays.stream(resolved).anyMatch(size -> size < 1)) {
      throw new IllegalArgumentException(
          "A mesh with axes "
              + axes
              + " of sizes "
              + Arrays.toString(sizes)
              + " does not fit "
              + group.size()
              + " ranks. The sizes must be positive and multiply to that; one may be -1.");
    }
    return new DeviceMesh(group, List.copyOf(axes), resolved);
  }

  /** Returns the group that was laid out. */
  public ProcessGroup parent() {
    return parent;
  }

  /** Returns the names of the axes, slowest first. */
  public List<String> axes() {
    return axes;
  }

  /** Returns the length of an axis. */
  public int size(String axis) {
    return sizes[indexOf(axis)];
  }

  /** Returns this rank's position along an axis, which is its rank in that axis's group. */
  public int coordinate(String axis) {
    return coordinate(axis, parent.rank());
  }

  /** Returns the position along an axis of any rank of the parent group. */
  public int coordinate(String axis, int rank) {
    int cell = ranks.indexOf(rank);
    if (cell < 0) {
      throw new IllegalArgumentException("The mesh " + this + " has no rank " + rank);
    }
    int index = indexOf(axis);
    for (int faster = sizes.length - 1; faster > index; faster--) {
      cell /= sizes[faster];
    }
    return cell % sizes[index];
  }

  /** Returns the parent group's rank at a position, given along every axis in order. */
  public int rankAt(int... coordinates) {
    boolean inside = coordinates.length == sizes.length;
    int cell = 0;
    for (int i = 0; inside && i < sizes.length; i++) {
      inside = coordinates[i] >= 0 && coordinates[i] < sizes[i];
      cell = cell * sizes[i] + coordinates[i];
    }
    if (!inside) {
      throw new IllegalArgumentException(
          "The mesh " + this + " has no position " + Arrays.toString(coordinates));
    }
    return ranks.get(cell);
  }

  /**
   * Returns the ranks that differ from this one only along the given axes, ordered with the last of
   * those axes varying fastest. The first request for these axes is a collective of the whole mesh;
   * later ones return the same group. The mesh closes it.
   */
  public ProcessGroup group(String... along) {
    return shared.computeIfAbsent(List.of(along), unused -> newGroup(along));
  }

  /**
   * As {@link #group}, but always a collective that makes another group, whose calls never queue
   * behind those of any other.
   */
  public ProcessGroup newGroup(String... along) {
    List<String> chosen = List.of(along);
    if (new HashSet<>(chosen).size() < chosen.size()) {
      throw new IllegalArgumentException("An axis is named twice in " + chosen);
    }
    int key = position(chosen);
    int color = position(axes.stream().filter(axis -> !chosen.contains(axis)).toList());
    ProcessGroup group = parent.split(color, key);
    made.add(group);
    return group;
  }

  private int position(List<String> along) {
    int position = 0;
    for (String axis : along) {
      position = position * size(axis) + coordinate(axis);
    }
    return position;
  }

  private int indexOf(String axis) {
    int index = axes.indexOf(axis);
    if (index < 0) {
      throw new IllegalArgumentException("The mesh has no axis '" + axis + "', only " + axes);
    }
    return index;
  }

  /** Closes the groups that the mesh made, but not its parent. */
  @Override
  public void close() {
    RuntimeException first = null;
    for (ProcessGroup group : made) {
      try {
        group.close();
      } catch (RuntimeException failure) {
        first = first == null ? failure : first;
      }
    }
    made.clear();
    if (first != null) {
      throw first;
    }
  }

  @Override
  public String toString() {
    return axes.stream().map(axis -> axis + "=" + size(axis)).collect(Collectors.joining(","));
  }
}
