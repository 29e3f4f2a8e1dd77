package org.dl4jdist;

import java.util.Arrays;
import java.util.Locale;
import java.util.Optional;

/** The order in which a pipeline's ranks run their micro-batches. All give the same result. */
public enum PipelineSchedule {
  /** {@code gpipe}: all forward passes, then all backward ones; it keeps every activation. */
  GPIPE,
  /** {@code 1f1b}: forward and backward in turn; a rank keeps at most {@code pp} micro-batches. */
  ONE_F_ONE_B,
  /** {@code interleaved}: 1F1B over several stages a rank, which idles less and sends more. */
  INTERLEAVED;

  String word() {
    return this == ONE_F_ONE_B ? "1f1b" : name().toLowerCase(Locale.ROOT);
  }

  static Optional<PipelineSchedule> named(String word) {
    return Arrays.stream(values()).filter(schedule -> schedule.word().equals(word)).findFirst();
  }
}
