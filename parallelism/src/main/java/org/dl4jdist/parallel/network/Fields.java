package org.dl4jdist.parallel.network;

import java.lang.reflect.Field;
import org.jspecify.annotations.Nullable;

/** Reaches the few fields of DL4J's classes that have no accessor. */
final class Fields {
  private Fields() {}

  static @Nullable Object get(Object owner, String name) {
    try {
      return field(owner, name).get(owner);
    } catch (IllegalAccessException e) {
      throw new LinkageError("DL4J's field " + name + " cannot be read", e);
    }
  }

  static void set(Object owner, String name, @Nullable Object value) {
    try {
      field(owner, name).set(owner, value);
    } catch (IllegalAccessException e) {
      throw new LinkageError("DL4J's field " + name + " cannot be set", e);
    }
  }

  private static Field field(Object owner, String name) {
    for (Class<?> type = owner.getClass(); type != null; type = type.getSuperclass()) {
      for (Field field : type.getDeclaredFields()) {
        if (field.getName().equals(name) && LayerConfigs.isStock(type)) {
          field.setAccessible(true);
          return field;
        }
      }
    }
    throw new LinkageError("DL4J has no field " + name + "; this library needs version 1.0.0-M2.1");
  }
}
