import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.Communicator;
import org.dl4jdist.collectives.ElementType;
import org.dl4jdist.collectives.ReduceOp;
import org.dl4jdist.collectives.backend.Backend;
import org.dl4jdist.collectives.backend.ThreadRanks;
import org.dl4jdist.collectives.settings.Settings;

/**
 * Times an all-reduce of each size, in bytes, under the automatic choice and under each forced
 * algorithm. They take short turns on the same two threads, since separate runs differ by more than
 * the algorithms do. It prints median microseconds, as "automatic-SIZE" and "forced-SIZE", the best.
 */
public final class AlgorithmChoice {
  private static final List<String> FORCED =
      List.of("Ring", "Tree", "HalvingDoubling", "RecursiveDoubling", "OneShot", "TwoShot");
  private static final int TURNS = 40;

  private AlgorithmChoice() {}

  /** Runs both ranks. */
  public static void main(String[] sizes) {
    Settings settings = Settings.fromEnvironment();
    List<List<Settings>> forced =
        FORCED.stream()
            .map(name -> settings.toBuilder().set("NCCL_ALGO", name).build().forThreads(2))
            .toList();
    ThreadRanks.call(
        settings.forThreads(2),
        Duration.ofMinutes(5),
        automatic -> {
          List<Communicator> groups = new ArrayList<>(List.of(automatic));
          forced.forEach(job -> groups.add(Backend.connect(job.get(automatic.rank()))));
          for (boolean warm : new boolean[] {false, true}) {
            for (String size : sizes) {
              double[] times = medianMicros(groups, Long.parseLong(size));
              if (warm && automatic.rank() == 0) {
                double best = Arrays.stream(times).skip(1).min().orElseThrow();
                System.out.printf(Locale.ROOT, "automatic-%s %.3f%n", size, times[0]);
                System.out.printf(Locale.ROOT, "forced-%s %.3f%n", size, best);
              }
            }
          }
          groups.forEach(Communicator::close);
          return true;
        });
  }

  private static double[] medianMicros(List<Communicator> groups, long bytes) {
    Buffer data = Buffer.allocate(bytes / Float.BYTES, ElementType.FLOAT32);
    Call call = Call.allReduce(data, data, ReduceOp.SUM);
    long repeats = Math.max(1, Math.min(100, (4 << 20) / bytes));
    double[][] times = new double[groups.size()][TURNS];
    for (int turn = 0; turn < TURNS; turn++) {
      for (int i = 0; i < groups.size(); i++) {
        groups.get(i).run(Call.barrier());
        long start = System.nanoTime();
        for (long left = repeats; left > 0; left--) {
          groups.get(i).run(call);
        }
        times[i][turn] = (System.nanoTime() - start) / 1e3 / repeats;
      }
    }
    return Arrays.stream(times)
        .mapToDouble(turns -> Arrays.stream(turns).sorted().toArray()[TURNS / 2])
        .toArray();
  }
}
