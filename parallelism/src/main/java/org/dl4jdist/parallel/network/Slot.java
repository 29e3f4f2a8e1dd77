package org.dl4jdist.parallel.network;

import org.dl4jdist.parallel.shard.Parameter;
import org.dl4jdist.parallel.shard.Shard;

/**
 * One parameter, or the part of it, that a unit computes with.
 *
 * @param split whether tensor peers have other parts of it; if not, they have the same
 * @param borrowed whether this is a copy of a parameter that is tied to another unit's
 */
public record Slot(Shard shard, boolean split, boolean borrowed) {
  /** Returns a slot for all of a parameter. */
  public static Slot whole(Parameter parameter) {
    return new Slot(Shard.whole(parameter), false, false);
  }

  /** Returns the parameter. */
  public Parameter parameter() {
    return shard.parameter();
  }

  /** Returns the number of elements. */
  public long length() {
    return shard.length();
  }

  /** Returns whether training leaves the parameter as it is. */
  public boolean frozen() {
    return !parameter().rule().role().isUpdated();
  }

  /** Returns whether this is the copy that counts, among the ranks that have the same examples. */
  public boolean isPrimary(int tensorRank) {
    return !borrowed && (split || tensorRank == 0);
  }
}
