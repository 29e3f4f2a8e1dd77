/**
 * Data that is too large for every rank to read: each rank's own records, and statistics over all.
 */
@NullMarked
package org.dl4jdist.data;

import org.jspecify.annotations.NullMarked;
