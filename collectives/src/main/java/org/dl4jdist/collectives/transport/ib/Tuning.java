package org.dl4jdist.collectives.transport.ib;

import org.dl4jdist.collectives.settings.Settings;
import org.dl4jdist.collectives.settings.Variable;

/** The settings that shape queue pairs; see their {@link Variable}s. */
record Tuning(int queuePairs, int timeout, int retries, int serviceLevel, int trafficClass) {
  static Tuning of(Settings settings) {
    return new Tuning(
        settings.get(Variable.IB_QPS_PER_CONNECTION),
        settings.get(Variable.IB_TIMEOUT),
        settings.get(Variable.IB_RETRY_CNT),
        settings.get(Variable.IB_SL),
        settings.get(Variable.IB_TC));
  }
}
