/** Internal. The {@code dl4j-dist} command line: one class for each subcommand. */
@NullMarked
package org.dl4jdist.cli;

import org.jspecify.annotations.NullMarked;
