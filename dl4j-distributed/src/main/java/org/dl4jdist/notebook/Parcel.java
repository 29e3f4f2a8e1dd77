package org.dl4jdist.notebook;

import java.io.IOException;
import java.io.NotSerializableException;
import java.io.ObjectOutputStream;
import java.io.OutputStream;
import java.lang.invoke.SerializedLambda;
import java.lang.reflect.Field;
import java.nio.file.Files;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A lambda with all that it needs in another JVM. A cell's variable is a static field, which a
 * serialized lambda does not carry and which would be 0 or null there; so those that its code can
 * reach travel ahead of it, in one stream, which keeps two variables of one object the same.
 */
final class Parcel {
  private Parcel() {}

  /**
   * Writes the parcel and the cells' classes, and returns the loader that knows the lambda's.
   *
   * @throws IllegalArgumentException naming the variable whose value cannot be serialized
   */
  static ClassLoader pack(Ranks.RankFunction<?> function, Folder folder) throws IOException {
    var cells = new Cells(function.getClass().getClassLoader());
    try {
      explore(function, cells);
    } catch (NotSerializableException e) {
      throw refusal("The lambda captures something that", e);
    }
    // Reading an object of a cell's class runs that class's initializer, which may read variables.
    // So plain values go first, and of the others those that were found last.
    Deque<Field> plain = new ArrayDeque<>();
    Deque<Field> others = new ArrayDeque<>();
    for (int i = 0; i < cells.variables().size(); i++) {
      Field field = cells.variables().get(i);
      try {
        boolean needsCells = explore(valueOf(field), cells) || !Cells.isVariable(field);
        (needsCells ? others : plain).push(field);
      } catch (NotSerializableException e) {
        throw refusal("The variable '" + Cells.nameOf(field) + "'", e);
      }
    }
    cells.copyClassesTo(folder.classes());
    try (var out = new ObjectOutputStream(Folder.write(folder.parcel()))) {
      out.writeInt(plain.size() + others.size());
      for (Deque<Field> fields : List.of(plain, others)) {
        for (Field field : fields) {
          out.writeUTF(field.getDeclaringClass().getName());
          out.writeUTF(field.getName());
          out.writeObject(valueOf(field));
        }
      }
      out.writeObject(function);
    }
    return cells.loader();
  }

  static Ranks.RankFunction<?> unpack(Folder folder)
      throws IOException, ReflectiveOperationException {
    try (var file = Files.newInputStream(folder.parcel())) {
      var in = Folder.objects(file, ClassLoader.getSystemClassLoader());
      for (int left = in.readInt(); left > 0; left--) {
        Field field = Class.forName(in.readUTF()).getDeclaredField(in.readUTF());
        field.setAccessible(true);
        field.set(null, in.readObject());
      }
      return (Ranks.RankFunction<?>) in.readObject();
    }
  }

  /** Tells {@code cells} of all code within a value, and returns whether any is a cell's. */
  private static boolean explore(@Nullable Object value, Cells cells) throws IOException {
    try (var explorer = new Explorer(cells)) {
      explorer.writeObject(value);
      cells.followLambdas();
      return explorer.found;
    }
  }

  private static @Nullable Object valueOf(Field field) {
    try {
      field.setAccessible(true);
      return field.get(null);
    } catch (IllegalAccessException e) {
      throw new IllegalArgumentException("Cannot read '" + Cells.nameOf(field) + "'", e);
    }
  }

  private static IllegalArgumentException refusal(String what, NotSerializableException cause) {
    return new IllegalArgumentException(
        ("%s cannot be sent to the ranks: %s is not serializable. Create it inside the lambda, or"
                + " in a method that the lambda calls, or use asThreads().")
            .formatted(what, cause.getMessage()),
        cause);
  }

  private static final class Explorer extends ObjectOutputStream {
    private final Cells cells;
    private boolean found;

    Explorer(Cells cells) throws IOException {
      super(OutputStream.nullOutputStream());
      this.cells = cells;
      enableReplaceObject(true);
    }

    @Override
    protected void annotateClass(Class<?> type) throws IOException {
      found |= cells.reach(type);
    }

    @Override
    protected Object replaceObject(Object object) {
      if (object instanceof SerializedLambda lambda) {
        cells.reach(lambda);
      }
      return object;
    }
  }
}
