package org.dl4jdist.notebook;

import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;

/**
 * Reads what each method of a class refers to (JVMS, chapter 4). Bytecode libraries refuse the
 * classes of any JDK newer than themselves, and a kernel's JDK is the user's choice. The classes
 * come from this JVM's own compiler, so they are taken to be well formed.
 */
final class ClassFile {
  private static final int UTF8 = 1;
  private static final int LONG = 5;
  private static final int DOUBLE = 6;
  private static final int CLASS = 7;
  private static final int FIELD = 9;
  private static final int METHOD = 10;
  private static final int INTERFACE_METHOD = 11;
  private static final int METHOD_HANDLE = 15;
  private static final int DYNAMIC = 17;
  private static final int INVOKE_DYNAMIC = 18;

  /** By tag, the length of a constant after its tag; 0 where it varies or there is no such tag. */
  private static final String CONSTANT_LENGTHS = "000448822444400324422";

  /** By opcode, sixteen to a group, the length of an instruction; 0 where it varies. */
  private static final String INSTRUCTION_LENGTHS =
      ("1111111111111111 2323322222111111 1111111111111111 1111112222211111 1111111111111111"
              + " 1111111111111111 1111111111111111 1111111111111111 1111311111111111"
              + " 1111111113333333 3333333332001111 1133333335532311 3311043355")
          .replace(" ", "");

  private static final int LDC = 18;
  private static final int IINC = 132;
  private static final int TABLE_SWITCH = 170;
  private static final int LOOKUP_SWITCH = 171;
  private static final int WIDE = 196;

  /** The opcodes that a two-byte index of a constant follows. */
  private static final List<Integer> WITH_CONSTANT =
      List.of(19, 178, 179, 180, 181, 182, 183, 184, 185, 186, 187, 189, 192, 193, 197);

  /** A field or a method; or, with an empty name, a class. */
  record Member(String owner, String name, String descriptor) {
    boolean isMethod() {
      return descriptor.startsWith("(");
    }
  }

  private final ByteBuffer in;
  private final int[] constants;
  private final String[] texts;
  private final Map<String, List<Integer>> constantsByMethod = new HashMap<>();
  private final List<Integer> bootstraps = new ArrayList<>();

  ClassFile(byte[] bytes) throws IOException {
    in = ByteBuffer.wrap(bytes).position(8);
    constants = new int[in.getChar()];
    texts = new String[constants.length];
    for (int index = 1; index < constants.length; index++) {
      constants[index] = in.position();
      int tag = in.get();
      if (tag == UTF8) {
        var rest = new ByteArrayInputStream(bytes, in.position(), in.remaining());
        texts[index] = new DataInputStream(rest).readUTF();
      }
      skip(tag == UTF8 ? in.getChar() : CONSTANT_LENGTHS.charAt(tag) - '0');
      index += tag == LONG || tag == DOUBLE ? 1 : 0;
    }
    skip(6);
    skip(2 * in.getChar());
    for (int fieldsThenMethods = 0; fieldsThenMethods < 2; fieldsThenMethods++) {
      for (int left = in.getChar(); left > 0; left--) {
        skip(2);
        readAttributes(texts[in.getChar()] + texts[in.getChar()]);
      }
    }
    readAttributes("");
  }

  byte[] bytes() {
    return in.array();
  }

  /** Returns every name, descriptor and string in the class, one a line. */
  String allText() {
    return Arrays.stream(texts).filter(Objects::nonNull).collect(Collectors.joining("\n"));
  }

  List<Member> usedBy(String method, String descriptor) {
    List<Member> used = new ArrayList<>();
    constantsByMethod.getOrDefault(method + descriptor, List.of()).forEach(i -> add(i, used));
    return used;
  }

  List<Member> usedByAnything() {
    List<Member> used = new ArrayList<>();
    for (int index = 1; index < constants.length; index++) {
      if (constants[index] != 0) {
        add(index, used);
      }
    }
    return used;
  }

  private void add(int index, List<Member> used) {
    int at = constants[index];
    switch (in.get(at)) {
      case CLASS -> used.add(new Member(text(at + 1), "", ""));
      case FIELD, METHOD, INTERFACE_METHOD -> {
        int owner = constants[in.getChar(at + 1)];
        int nameAndType = constants[in.getChar(at + 3)];
        used.add(new Member(text(owner + 1), text(nameAndType + 1), text(nameAndType + 3)));
      }
      case METHOD_HANDLE -> add(in.getChar(at + 2), used);
      case DYNAMIC, INVOKE_DYNAMIC -> {
        int bootstrap = bootstraps.get(in.getChar(at + 1));
        for (int argument = 0; argument < in.getChar(bootstrap + 2); argument++) {
          add(in.getChar(bootstrap + 4 + 2 * argument), used);
        }
      }
      default -> {}
    }
  }

  private String text(int at) {
    return texts[in.getChar(at)];
  }

  private void readAttributes(String member) {
    for (int left = in.getChar(); left > 0; left--) {
      String name = texts[in.getChar()];
      int length = in.getInt();
      int start = in.position();
      if (name.equals("Code")) {
        constantsByMethod.put(member, constantsInCode(start + 8, in.getInt(start + 4)));
      } else if (name.equals("BootstrapMethods")) {
        for (int at = start + 2; at < start + length; at += 4 + 2 * in.getChar(at + 2)) {
          bootstraps.add(at);
        }
      }
      skip(length);
    }
  }

  private List<Integer> constantsInCode(int start, int length) {
    List<Integer> indexes = new ArrayList<>();
    for (int at = start; at < start + length; ) {
      int opcode = Byte.toUnsignedInt(in.get(at));
      if (opcode == LDC) {
        indexes.add(Byte.toUnsignedInt(in.get(at + 1)));
      } else if (WITH_CONSTANT.contains(opcode)) {
        indexes.add((int) in.getChar(at + 1));
      }
      int aligned = start + ((at - start + 4) & ~3);
      at =
          switch (opcode) {
            case TABLE_SWITCH ->
                aligned + 16 + 4 * (in.getInt(aligned + 8) - in.getInt(aligned + 4));
            case LOOKUP_SWITCH -> aligned + 8 + 8 * in.getInt(aligned + 4);
            case WIDE -> at + (Byte.toUnsignedInt(in.get(at + 1)) == IINC ? 6 : 4);
            default -> at + INSTRUCTION_LENGTHS.charAt(opcode) - '0';
          };
    }
    return indexes;
  }

  private void skip(int length) {
    in.position(in.position() + length);
  }
}
