package org.dl4jdist.report;

import com.fasterxml.jackson.core.JacksonException;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.dl4jdist.report.RunReport.Activity;
import org.dl4jdist.report.RunReport.Span;

/**
 * Chrome's trace event format, which Perfetto also reads, with the run's figures under a key of our
 * own. Jackson's limits on depth and on the lengths of values apply to what is read.
 */
final class TraceJson {
  private static final String FIGURES = "dl4jDistributed";
  private static final int VERSION = 1;
  private static final ObjectMapper JSON =
      new ObjectMapper().disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES);

  private TraceJson() {}

  static void write(RunLog.Snapshot run, OutputStream out) throws IOException {
    try (JsonGenerator json = JSON.createGenerator(out)) {
      json.writeStartObject();
      json.writeObjectField(FIGURES, Map.of("version", VERSION, "report", run.report()));
      json.writeStringField("displayTimeUnit", "ms");
      json.writeArrayFieldStart("traceEvents");
      for (int rank = 0; rank < run.report().ranks().size(); rank++) {
        writeRank(json, rank, run.steps());
      }
      json.writeEndArray();
      json.writeEndObject();
    }
  }

  /** A rank is a process. Spans on one thread must nest, so its collectives take several. */
  private static void writeRank(JsonGenerator json, int rank, List<RunLog.Step> steps)
      throws IOException {
    var lanes = new Lanes();
    for (RunLog.Step step : steps) {
      StepRecord own = step.ranks().get(rank);
      begin(json, "X", "step " + step.figures().lastStep(), rank, 0);
      times(json, "step", own.start(), own.end());
      end(json, "loss", step.figures().loss());
      Comparator<Span> outerFirst =
          Comparator.comparingLong(Span::startNanos).thenComparingLong(span -> -span.endNanos());
      for (Span span : own.spans().stream().sorted(outerFirst).toList()) {
        boolean background = span.activity() == Activity.COMMUNICATION;
        begin(json, "X", span.name(), rank, background ? 1 + lanes.place(span) : 0);
        String category = span.activity().name().toLowerCase(Locale.ROOT);
        times(json, category, span.startNanos(), span.endNanos());
        end(json, "micro", span.micro());
      }
    }
    begin(json, "M", "process_name", rank, 0);
    end(json, "name", "rank " + rank);
    for (int lane = 0; lane <= lanes.count(); lane++) {
      begin(json, "M", "thread_name", rank, lane);
      end(json, "name", lane == 0 ? "training" : "communication");
    }
  }

  /** Perfetto takes id 0 for the kernel's idle task, and thread ids as unique in the trace. */
  private static void begin(JsonGenerator json, String phase, String name, int rank, int lane)
      throws IOException {
    json.writeStartObject();
    json.writeStringField("ph", phase);
    json.writeStringField("name", name);
    json.writeNumberField("pid", rank + 1);
    json.writeNumberField("tid", (rank + 1) * 10_000 + lane);
  }

  private static void times(JsonGenerator json, String category, long start, long end)
      throws IOException {
    json.writeStringField("cat", category);
    json.writeNumberField("ts", BigDecimal.valueOf(start, 3));
    json.writeNumberField("dur", BigDecimal.valueOf(end - start, 3));
  }

  private static void end(JsonGenerator json, String argument, Object value) throws IOException {
    json.writeObjectFieldStart("args");
    json.writeObjectField(argument, value);
    json.writeEndObject();
    json.writeEndObject();
  }

  static RunReport read(Path trace) throws IOException {
    String refusal = trace + " is not a trace that dl4j-distributed wrote, or it is damaged";
    try (JsonParser json = JSON.createParser(trace.toFile())) {
      if (json.nextToken() != JsonToken.START_OBJECT || !FIGURES.equals(json.nextFieldName())) {
        throw new IOException(refusal);
      }
      json.nextToken();
      JsonNode figures = JSON.readTree(json);
      if (figures.path("version").asInt() > VERSION) {
        throw new IOException(trace + " is from a later release of dl4j-distributed");
      }
      if (figures.path("report").path("ranks").isEmpty()) {
        throw new IOException(refusal);
      }
      return JSON.treeToValue(figures.path("report"), RunReport.class);
    } catch (JacksonException e) {
      throw new IOException(refusal, e);
    }
  }

  static byte[] encode(RunReport report) {
    try {
      return JSON.writeValueAsBytes(report);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  static RunReport decode(byte[] bytes) {
    try {
      return JSON.readValue(bytes, RunReport.class);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
