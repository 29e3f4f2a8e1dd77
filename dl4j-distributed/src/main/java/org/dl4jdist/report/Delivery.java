package org.dl4jdist.report;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;

/**
 * What a rank hands to rank 0: its steps since the last time, on its own clock.
 *
 * @param times sums over the whole run, as {@link StepRecord#addTimesTo} makes them
 */
@SuppressWarnings("ArrayRecordComponent") // Deliveries are never compared.
record Delivery(List<StepRecord> steps, long[] times, long residentBytes, long heapBytes) {
  byte[] encode() {
    var bytes = new ByteArrayOutputStream();
    try (var out = new DataOutputStream(bytes)) {
      out.writeInt(steps.size());
      for (StepRecord step : steps) {
        step.write(out);
      }
      for (long time : times) {
        out.writeLong(time);
      }
      out.writeLong(residentBytes);
      out.writeLong(heapBytes);
    } catch (IOException impossible) {
      throw new UncheckedIOException(impossible);
    }
    return bytes.toByteArray();
  }

  static Delivery decode(byte[] bytes, int rank) {
    try (var in = new DataInputStream(new ByteArrayInputStream(bytes))) {
      List<StepRecord> steps = new ArrayList<>();
      for (int left = in.readInt(); left > 0; left--) {
        steps.add(StepRecord.read(in, rank));
      }
      long[] times = new long[StepRecord.TIMES];
      for (int i = 0; i < times.length; i++) {
        times[i] = in.readLong();
      }
      return new Delivery(steps, times, in.readLong(), in.readLong());
    } catch (IOException e) {
      throw new UncheckedIOException("Rank " + rank + "'s part of the trace was cut short", e);
    }
  }
}
