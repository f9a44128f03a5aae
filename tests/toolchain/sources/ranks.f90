program ranks
  use mpi
  use omp_lib
  implicit none
  integer :: rank, part, total, status
  call mpi_init(status)
  call mpi_comm_rank(mpi_comm_world, rank, status)
  !$omp target map(from: part)
  part = merge(0, 10 * (rank + 1), omp_is_initial_device())
  !$omp end target
  call mpi_allreduce(part, total, 1, mpi_integer, mpi_sum, mpi_comm_world, status)
  if (rank == 0) print '(a, i0)', 'sum ', total
  call mpi_finalize(status)
end program
