/*
 * Times one of Open MPI's collectives on floats, the way `dl4j-dist bench --min-time` does.
 *
 * Usage: mpi_collectives COLLECTIVE SECONDS BYTES...
 * Prints "bytes microseconds" for each size. A size is the larger array's. All-reduce and broadcast
 * are in place, the others out of place.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum collective { ALL_REDUCE, BROADCAST, ALL_GATHER, REDUCE_SCATTER, ALL_TO_ALL, COLLECTIVES };
static const char *const NAMES[] = {"all_reduce", "broadcast", "all_gather", "reduce_scatter",
                                    "alltoall"};

static void call(enum collective which, float *out, float *in, int count, int part) {
  switch (which) {
    case ALL_REDUCE:
      MPI_Allreduce(MPI_IN_PLACE, in, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
      break;
    case BROADCAST:
      MPI_Bcast(in, count, MPI_FLOAT, 0, MPI_COMM_WORLD);
      break;
    case ALL_GATHER:
      MPI_Allgather(in, part, MPI_FLOAT, out, part, MPI_FLOAT, MPI_COMM_WORLD);
      break;
    case REDUCE_SCATTER:
      MPI_Reduce_scatter_block(in, out, part, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
      break;
    default:
      MPI_Alltoall(in, part, MPI_FLOAT, out, part, MPI_FLOAT, MPI_COMM_WORLD);
  }
}

/* Doubles the calls until they last long enough; the shorter tries are the warm-up. */
static double seconds_per_call(enum collective which, int count, int ranks, double least) {
  float *in = malloc(count * sizeof(float)), *out = malloc(count * sizeof(float));
  if (in == NULL || out == NULL) MPI_Abort(MPI_COMM_WORLD, 1);
  for (int i = 0; i < count; i++) in[i] = out[i] = i % 9 - 4;
  for (int i = 0; i < 2; i++) call(which, out, in, count, count / ranks);
  for (long calls = 3;; calls *= 2) {
    MPI_Barrier(MPI_COMM_WORLD);
    double start = MPI_Wtime(), longest, total;
    for (long i = 0; i < calls; i++) call(which, out, in, count, count / ranks);
    double took = MPI_Wtime() - start;
    MPI_Allreduce(&took, &longest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    MPI_Allreduce(&took, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    if (longest >= least) {
      free(in);
      free(out);
      return total / ranks / calls;
    }
  }
}

int main(int argc, char **argv) {
  enum collective which = ALL_REDUCE;
  while (argc > 3 && which < COLLECTIVES && strcmp(argv[1], NAMES[which]) != 0) which++;
  if (argc <= 3 || which == COLLECTIVES) {
    fprintf(stderr, "usage: mpi_collectives COLLECTIVE SECONDS BYTES...\n");
    return 2;
  }
  int rank, ranks;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  for (int i = 3; i < argc; i++) {
    double seconds = seconds_per_call(which, atol(argv[i]) / sizeof(float), ranks, atof(argv[2]));
    if (rank == 0) printf("%s %.3f\n", argv[i], seconds * 1e6);
  }
  return MPI_Finalize();
}
