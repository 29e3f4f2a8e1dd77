/** Internal. The training that {@code benchmarks/run} measures. */
@NullMarked
package org.dl4jdist.examples.benchmark;

import org.jspecify.annotations.NullMarked;
