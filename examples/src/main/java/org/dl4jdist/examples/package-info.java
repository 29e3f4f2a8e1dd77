/** Programs to copy from. Start one with {@code bin/dl4j-dist run -n 2 CLASS}. */
@NullMarked
package org.dl4jdist.examples;

import org.jspecify.annotations.NullMarked;
