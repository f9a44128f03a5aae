! Standard Fortran on the GPU: do concurrent, and array statements under workdistribute.
!
!   slipway-fortran -O2 -fdo-concurrent-to-openmp=device concurrent.f90
program concurrent
  implicit none
  integer, parameter :: n = 100000
  real(8), allocatable :: x(:), y(:)
  real(8) :: total
  integer :: i
  allocate(x(n), y(n))
  total = 0

  ! Without this, each loop would copy the arrays to the device and back.
  !$omp target data map(alloc: x, y)
  do concurrent (i = 1:n)
    x(i) = i
  end do

  !$omp target teams workdistribute
  y = 2 * x + 1
  !$omp end target teams workdistribute

  do concurrent (i = 1:n) reduce(+: total)
    total = total + y(i)
  end do
  !$omp end target data

  print '(a, f0.0)', 'total ', total
  if (total /= real(n, 8) * (n + 2)) error stop 'wrong total'
end program
