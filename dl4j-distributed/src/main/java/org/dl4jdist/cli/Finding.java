package org.dl4jdist.cli;

import org.dl4jdist.collectives.settings.Log;
import org.dl4jdist.collectives.wire.Decoder;
import org.dl4jdist.collectives.wire.Encoder;

/** One line of the doctor's report, with its remedy if something is wrong. */
record Finding(Verdict verdict, String topic, String text, String remedy) {
  enum Verdict {
    OK,
    /** Jobs run, but slower or less safely than they could. */
    WARN,
    /** Jobs do not run. */
    FAIL
  }

  static Finding ok(String topic, String text) {
    return new Finding(Verdict.OK, topic, text, "");
  }

  static Finding warn(String topic, String text, String remedy) {
    return new Finding(Verdict.WARN, topic, text, remedy);
  }

  static Finding fail(String topic, String text, String remedy) {
    return new Finding(Verdict.FAIL, topic, text, remedy);
  }

  static void write(Encoder out, Finding finding) {
    out.putEnum(finding.verdict).putString(finding.topic);
    out.putString(finding.text).putString(finding.remedy);
  }

  static Finding read(Decoder in) {
    return new Finding(in.getEnum(Verdict.class), in.getString(), in.getString(), in.getString());
  }

  String render() {
    String line = "  %-4s  %-14s %s%n".formatted(verdict, topic, Log.printable(text));
    return remedy.isEmpty() ? line : line + "%23sfix: %s%n".formatted("", Log.printable(remedy));
  }
}
