/**
 * Internal. The bytes of the control plane: length-prefixed frames and their fields, each with a
 * size limit that is checked before anything is allocated.
 */
@NullMarked
package org.dl4jdist.collectives.wire;

import org.jspecify.annotations.NullMarked;
