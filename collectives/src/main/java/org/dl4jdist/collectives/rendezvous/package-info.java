/**
 * How ranks find each other: what each launcher tells a process about its place in the job, and the
 * stores through which rank 0 makes its address known.
 */
@NullMarked
package org.dl4jdist.collectives.rendezvous;

import org.jspecify.annotations.NullMarked;
