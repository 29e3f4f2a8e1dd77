package org.dl4jdist.notebook;

import java.io.IOException;
import java.io.InputStream;
import java.lang.invoke.SerializedLambda;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.dl4jdist.notebook.ClassFile.Member;

/**
 * Finds the code and the variables of a notebook that a lambda can reach.
 *
 * <p>JShell wraps each declaration or statement in a class of its own. A wrapper is followed method
 * by method, since it also holds the statement that ran in the kernel. A class that the user
 * declared is nested in a wrapper, and is followed whole, since any of its methods may be called.
 */
final class Cells {
  private static final String PREFIX = "REPL/\\$JShell\\$\\d+[A-Z]*";
  private static final Pattern WRAPPER = Pattern.compile(PREFIX);
  private static final Pattern CLASS = Pattern.compile(PREFIX + "[\\p{javaJavaIdentifierPart}]*");

  private final Map<String, ClassFile> classes = new HashMap<>();
  private final Set<Object> followed = new HashSet<>();
  private final List<Field> variables = new ArrayList<>();
  private final List<SerializedLambda> lambdas = new ArrayList<>();
  private ClassLoader loader;

  Cells(ClassLoader loader) {
    this.loader = loader;
  }

  /** Returns the innermost loader of the classes that were reached. */
  ClassLoader loader() {
    return loader;
  }

  /** Returns the static fields reached so far. The list grows. */
  List<Field> variables() {
    return variables;
  }

  /**
   * Returns whether a field is a cell's variable, and not one of a class that the user declared.
   */
  static boolean isVariable(Field field) {
    return WRAPPER.matcher(internalName(field.getDeclaringClass())).matches();
  }

  static String nameOf(Field field) {
    String owner = isVariable(field) ? "" : field.getDeclaringClass().getSimpleName() + ".";
    return owner + field.getName();
  }

  private static String internalName(Class<?> type) {
    return type.getName().replace('.', '/');
  }

  /** Notes a lambda. It is followed once its class, which the stream names next, gives a loader. */
  void reach(SerializedLambda lambda) {
    lambdas.add(lambda);
  }

  /** Follows a class that a value has, and returns whether it is a cell's. */
  boolean reach(Class<?> type) throws IOException {
    for (ClassLoader outer = type.getClassLoader(); outer != null; outer = outer.getParent()) {
      if (outer.equals(loader)) {
        loader = type.getClassLoader();
        break;
      }
    }
    return followClassesIn(internalName(type));
  }

  /** Follows the lambdas that were noted. */
  void followLambdas() throws IOException {
    for (SerializedLambda lambda : lambdas) {
      follow(
          new Member(
              lambda.getImplClass(), lambda.getImplMethodName(), lambda.getImplMethodSignature()));
    }
    lambdas.clear();
  }

  private void follow(Member member) throws IOException {
    if (!followed.add(member)) {
      return;
    }
    followClassesIn(member.owner() + ";" + member.descriptor());
    if (!WRAPPER.matcher(member.owner()).matches()) {
      return;
    }
    if (member.isMethod()) {
      for (Member used : load(member.owner()).usedBy(member.name(), member.descriptor())) {
        follow(used);
      }
    } else {
      addVariables(member.owner(), member.name()::equals);
    }
  }

  private boolean followClassesIn(String text) throws IOException {
    List<String> names = classesIn(text);
    for (String name : names) {
      ClassFile file = load(name);
      if (!WRAPPER.matcher(name).matches() && followed.add(name)) {
        addVariables(name, any -> true);
        for (Member used : file.usedByAnything()) {
          follow(used);
        }
      }
    }
    return !names.isEmpty();
  }

  /** Leaves out final fields, which the class's initializer computes again. */
  private void addVariables(String owner, Predicate<String> named) throws IOException {
    try {
      for (Field field :
          Class.forName(owner.replace('/', '.'), false, loader).getDeclaredFields()) {
        if ((field.getModifiers() & (Modifier.STATIC | Modifier.FINAL)) == Modifier.STATIC
            && named.test(field.getName())) {
          variables.add(field);
        }
      }
    } catch (ClassNotFoundException e) {
      throw new IOException("The kernel has lost the class " + owner, e);
    }
  }

  private static List<String> classesIn(String text) {
    return CLASS.matcher(text).results().map(MatchResult::group).toList();
  }

  private ClassFile load(String name) throws IOException {
    ClassFile file = classes.get(name);
    if (file == null) {
      try (InputStream in = loader.getResourceAsStream(name + ".class")) {
        if (in == null) {
          throw new IOException(
              "This kernel does not give the code of its cells. Use asThreads().");
        }
        file = new ClassFile(in.readAllBytes());
      }
      classes.put(name, file);
    }
    return file;
  }

  /** Writes every class that those reached name at all: verification and reflection load them. */
  void copyClassesTo(Path directory) throws IOException {
    List<String> names = new ArrayList<>(classes.keySet());
    for (int i = 0; i < names.size(); i++) {
      ClassFile file = load(names.get(i));
      Path target = directory.resolve(names.get(i) + ".class");
      Files.createDirectories(directory.resolve("REPL"));
      Files.write(target, file.bytes());
      for (String name : classesIn(file.allText())) {
        if (!names.contains(name) && loader.getResource(name + ".class") != null) {
          names.add(name);
        }
      }
    }
  }
}
