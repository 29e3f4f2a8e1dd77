/**
 * Internal. Measures and checks one collective over a range of sizes, with the flags, the columns
 * and the JSON of nccl-tests. It needs no ND4J, so it also runs on a machine that has only a
 * driver.
 */
@NullMarked
package org.dl4jdist.collectives.bench;

import org.jspecify.annotations.NullMarked;
