/**
 * Internal. Runs calls on GPU memory: compiles schedules to tables, launches the kernel that
 * interprets them (src/main/cuda), and acts as its proxy towards the network.
 */
@NullMarked
package org.dl4jdist.collectives.executor.cuda;

import org.jspecify.annotations.NullMarked;
