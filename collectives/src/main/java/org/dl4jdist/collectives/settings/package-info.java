/**
 * Every setting of the library, read in one place into one immutable {@link
 * org.dl4jdist.collectives.settings.Settings}, and the log that obeys them.
 */
@NullMarked
package org.dl4jdist.collectives.settings;

import org.jspecify.annotations.NullMarked;
