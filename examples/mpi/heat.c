// Heat spreads over a plate whose rows are divided among MPI ranks, each with a device.
//
//   OMPI_CC=slipway-cc mpicc -O2 --offload-arch=sm_90 heat.c -o heat
//   mpirun -n 2 ./heat
//
// With -DDEVICE_AWARE_MPI it hands MPI device addresses, which needs a CUDA-aware MPI.
#include <mpi.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { columns = 128, all_rows = 96, steps = 100 };

// Ranks on one node take its devices in turn.
static void choose_device(void) {
  MPI_Comm node;
  int place = 0;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Comm_rank(node, &place);
  MPI_Comm_free(&node);
  if (omp_get_num_devices() > 0) omp_set_default_device(place % omp_get_num_devices());
}

static void shift_row(double* sent, int to, double* received, int from) {
#ifdef DEVICE_AWARE_MPI
#pragma omp target data use_device_ptr(sent, received)
#else
#pragma omp target update from(sent[ : columns])
#endif
  MPI_Sendrecv(sent, columns, MPI_DOUBLE, to, 0, received, columns, MPI_DOUBLE, from, 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
#ifndef DEVICE_AWARE_MPI
#pragma omp target update to(received[ : columns])
#endif
}

int main(int argc, char** argv) {
  int rank = 0, ranks = 0, device = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  choose_device();
#pragma omp target map(from : device)
  device = omp_is_initial_device() ? -1 : omp_get_device_num();
  printf("rank %d has device %d\n", rank, device);

  // The plate wraps around. Each rank has a row of each neighbour's above and below its own.
  const int first = all_rows * rank / ranks, rows = all_rows * (rank + 1) / ranks - first;
  const int cells = (rows + 2) * columns, above = (rank + ranks - 1) % ranks, below = (rank + 1) % ranks;
  double* plates = calloc(2 * cells, sizeof *plates);
  if (rank == 0) plates[columns + columns / 2] = 1e6;

  double own[2] = {0, 0}, all[2];
#pragma omp target data map(to : plates[ : 2 * cells])
  for (int step = 0; step < steps; ++step) {
    double* now = plates + step % 2 * cells;
    double* next = plates + (step + 1) % 2 * cells;
    shift_row(now + columns, above, now + (rows + 1) * columns, below);
    shift_row(now + rows * columns, below, now, above);
    double heat = 0, squares = 0;
#pragma omp target teams distribute parallel for collapse(2) reduction(+ : heat, squares)
    for (int y = 1; y <= rows; ++y)
      for (int x = 0; x < columns; ++x) {
        const double* row = now + y * columns;
        const double mean = (row[x] + row[x - columns] + row[x + columns] + row[(x + 1) % columns] +
                             row[(x + columns - 1) % columns]) /
                            5;
        next[y * columns + x] = mean;
        heat += mean;
        squares += mean * mean;
      }
    own[0] = heat, own[1] = squares;
  }

  MPI_Reduce(own, all, 2, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
  if (rank == 0) printf("heat %.6g, sum of squares %.6g\n", all[0], all[1]);
  free(plates);
  MPI_Finalize();
}
