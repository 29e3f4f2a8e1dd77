/** Shows how a run is going. */
@NullMarked
package org.dl4jdist.report;

import org.jspecify.annotations.NullMarked;
