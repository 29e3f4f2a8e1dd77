package org.dl4jdist.notebook;

import java.io.NotSerializableException;
import java.io.ObjectOutputStream;
import java.nio.file.Path;
import org.dl4jdist.group.ProcessGroup;

/** What a child JVM runs. The launcher reports whatever it throws. */
final class ChildMain {
  private ChildMain() {}

  /** Takes the job's folder. */
  public static void main(String[] args) throws Exception {
    var folder = new Folder(Path.of(args[0]));
    Ranks.RankFunction<?> function = Parcel.unpack(folder);
    Object result;
    int rank;
    try (ProcessGroup world = ProcessGroup.init()) {
      rank = world.rank();
      try {
        result = function.apply(world);
      } catch (Exception | Error failure) {
        world.abort(failure);
        throw failure;
      }
    }
    try (var out = new ObjectOutputStream(Folder.write(folder.result(rank)))) {
      out.writeObject(result);
    } catch (NotSerializableException e) {
      throw new IllegalArgumentException(
          "The result cannot be sent back: " + e.getMessage() + " is not serializable");
    }
    // A pool that the lambda left running must not keep the cell waiting.
    System.exit(0);
  }
}
