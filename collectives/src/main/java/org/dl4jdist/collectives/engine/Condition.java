package org.dl4jdist.collectives.engine;

import java.util.function.BooleanSupplier;
import org.dl4jdist.collectives.executor.Task;

/** A task that only waits for something to become true. */
final class Condition implements Task {
  private final BooleanSupplier test;
  private boolean met;

  Condition(BooleanSupplier test) {
    this.test = test;
  }

  @Override
  public boolean advance() {
    met = test.getAsBoolean();
    return met;
  }

  @Override
  public boolean isDone() {
    return met;
  }
}
