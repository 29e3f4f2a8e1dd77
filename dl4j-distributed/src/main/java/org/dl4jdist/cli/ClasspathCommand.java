package org.dl4jdist.cli;

import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Spec;

@Command(
    name = "classpath",
    description = "Prints the library, DL4J and the examples as one line for java -cp.")
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class ClasspathCommand implements Runnable {
  @Spec private CommandSpec spec;

  @Override
  public void run() {
    spec.commandLine().getOut().println(System.getProperty("java.class.path"));
  }
}
