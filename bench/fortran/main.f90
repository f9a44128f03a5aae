! Fortran twins of the triad and dot cases, on assumed-shape arrays. It prints what bench/harness.h does.
module kernels
  use omp_lib
  implicit none
contains
  subroutine triad(a, b, c)
    real(8), intent(inout) :: a(:)
    real(8), intent(in) :: b(:), c(:)
    integer :: i
    !$omp target teams distribute parallel do
    do i = 1, size(a)
      a(i) = b(i) + 3 * c(i)
    end do
  end subroutine

  real(8) function dot(b, c) result(total)
    real(8), intent(in) :: b(:), c(:)
    integer :: i
    total = 0
    !$omp target teams distribute parallel do reduction(+: total)
    do i = 1, size(b)
      total = total + b(i) * c(i)
    end do
  end function

  subroutine measure(name, n, is_dot)
    character(*), intent(in) :: name
    integer, intent(in) :: n
    logical, intent(in) :: is_dot
    real(8), allocatable :: a(:), b(:), c(:)
    real(8) :: times(0:8), total
    integer :: batch, call, calls
    allocate(a(n), b(n), c(n))
    call random_number(b)
    b = aint(16 * b)
    c = 15 - b
    calls = 1
    !$omp target data map(from: a) map(to: b, c)
    do batch = 0, 8
      times(batch) = omp_get_wtime()
      do call = 1, calls
        if (is_dot) total = dot(b, c)
        if (.not. is_dot) call triad(a, b, c)
      end do
      times(batch) = 1d6 * (omp_get_wtime() - times(batch)) / calls
      if (batch == 1) calls = max(1, int(5000 / times(1)))
    end do
    !$omp end target data
    do batch = 1, 3
      times(1 + minloc(times(2:), 1)) = huge(total)
    end do
    if (is_dot) a = b + 3 * c + total - sum(b * c)
    print '(a, f12.2, 1x, a)', name, minval(times(2:)), merge('ok   ', 'WRONG', all(a == b + 3 * c))
  end subroutine
end module

program main
  use kernels
  implicit none
  call measure('fortran_launch_loop', 1024, .false.)
  call measure('fortran_triad_128M', 2**27, .false.)
  call measure('fortran_dot_1M', 2**20, .true.)
  call measure('fortran_dot_128M', 2**27, .true.)
end program
