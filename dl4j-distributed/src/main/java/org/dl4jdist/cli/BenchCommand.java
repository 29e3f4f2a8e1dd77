package org.dl4jdist.cli;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Callable;
import org.dl4jdist.collectives.bench.Bench;
import org.dl4jdist.collectives.bench.BenchOptions;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.Spec;

@Command(
    name = "bench",
    description = "Measures and checks a collective, with nccl-tests' flags and table.",
    customSynopsis = "dl4j-dist bench COLLECTIVE --np N [OPTION...]")
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class BenchCommand implements Callable<Integer> {
  @Spec private CommandSpec spec;
  @Mixin private BenchOptions bench;
  @Mixin private LaunchOptions launch;

  @Override
  public Integer call() throws IOException, InterruptedException {
    bench.check();
    CommandSpec own = Objects.requireNonNull(spec.mixins().get("bench"));
    List<String> arguments = new ArrayList<>(own.positionalParameters().get(0).stringValues());
    for (OptionSpec option : own.options()) {
      option.stringValues().forEach(value -> arguments.add(option.longestName() + "=" + value));
    }
    return launch.launch(Bench.class.getName(), arguments);
  }
}
