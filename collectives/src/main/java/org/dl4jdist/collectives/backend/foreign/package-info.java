/** Internal: what the backends over other people's libraries share. */
@NullMarked
package org.dl4jdist.collectives.backend.foreign;

import org.jspecify.annotations.NullMarked;
