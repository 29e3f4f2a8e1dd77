/** Training as a stage of a Spark job. Only this package needs Spark on the class path. */
@NullMarked
package org.dl4jdist.spark;

import org.jspecify.annotations.NullMarked;
