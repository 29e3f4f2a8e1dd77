/**
 * Collectives over ND4J arrays: {@link org.dl4jdist.group.ProcessGroup}, and {@link
 * org.dl4jdist.group.DeviceMesh} to arrange its ranks along named axes.
 */
@NullMarked
package org.dl4jdist.group;

import org.jspecify.annotations.NullMarked;
