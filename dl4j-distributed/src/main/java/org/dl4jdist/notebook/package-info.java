/**
 * Runs a lambda on several ranks from a notebook's cell or an IDE: {@link
 * org.dl4jdist.notebook.Ranks}, with {@link org.dl4jdist.notebook.LossCurve} to watch it.
 */
@NullMarked
package org.dl4jdist.notebook;

import org.jspecify.annotations.NullMarked;
