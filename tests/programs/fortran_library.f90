! Fortran's run-time support on the device.
!! gpus | | ok: before  3  1.50 abc after
!! gpus | lines | ok: 20000 lines
module library
  use omp_lib
  implicit none
  type list
    integer :: fill = 2
    integer, allocatable :: items(:)
  end type
contains
  subroutine check(holds, what)
    !$omp declare target
    logical, intent(in) :: holds
    integer, intent(in) :: what
    if (.not. holds) error stop what
  end subroutine

  subroutine strings(word)
    character(*), intent(in) :: word
    character(:), allocatable :: joined
    character(8) :: padded
    padded = '  ' // word
    joined = trim(adjustl(padded)) // repeat('!', len(word) - 1)
    call check(joined == 'abc!!' .and. len(joined) == 5 .and. len_trim(padded) == 5, 11)
    call check(index(joined, '!', back=.true.) == 5 .and. scan(joined, 'cb') == 2 .and. verify(joined, word) == 4, 12)
    call check(word < joined .and. adjustr(padded) == '     abc', 13)
  end subroutine

  subroutine arrays(n)
    integer, intent(in) :: n
    integer :: a(0:n - 1), square(n, n), k
    a = [(k * k, k = 1, n)]
    call check(all(cshift(a, 1) == [4, 9, 16, 1]) .and. all(eoshift(a, -1) == [0, 1, 4, 9]), 21)
    call check(all(pack(a, a > 4) == [9, 16]) .and. findloc(a, 9, 1) == 3, 22)
    square = spread(a, 2, n)
    call check(all(matmul(transpose(square), a) == 354) .and. all(sum(square, 2) == n * a), 23)
    call check(all(unpack([7, 8], a < 5, a) == [7, 8, 9, 16]), 24)
  end subroutine

  subroutine allocations(n)
    integer, intent(in) :: n
    type(list) :: one, other
    real, allocatable :: a(:), b(:)
    integer :: status
    one%items = [n, one%fill]
    other = one
    one%items(1) = 0
    call check(all(other%items == [n, 2]), 31)
    allocate(a(-1:n), source=2.0)
    allocate(b, mold=a)
    allocate(b(1), stat=status)
    call check(status /= 0 .and. lbound(b, 1) == -1, 32)
    call move_alloc(a, b)
    call check(.not. allocated(a) .and. sum(b) == 2 * (n + 2), 33)
  end subroutine

  real(8) function column(levels)
    integer, intent(in) :: levels
    real(8) :: heat(levels), water(levels), flux(levels, 3)
    integer :: k
    do k = 1, levels
      heat(k) = k
      water(levels + 1 - k) = k
    end do
    flux = spread(heat + water, 2, 3)
    column = flux(levels / 2, 2)
  end function
end module

program main
  use library
  implicit none
  character(8) :: mode
  real(8) :: columns(500)
  complex(8) :: z
  integer :: shifted(0:3), n, i, unit
  n = 4
  z = (3, 4)
  !$omp target map(z)
  call check(.not. omp_is_initial_device(), 1)
  call strings('abc')
  call arrays(n)
  call allocations(n)
  z = z**2 / abs(z)
  !$omp end target
  call check(abs(z - (-1.4d0, 4.8d0)) < 1d-12, 2)

  !$omp target teams distribute parallel do
  do i = 1, 500
    columns(i) = column(4 * i)
  end do
  call check(all(columns == [(4 * i + 1, i = 1, 500)]), 3)

  shifted = [1, 2, 3, n]
  shifted = cshift(shifted, 1)
  call check(all(shifted == [2, 3, 4, 1]), 4)

  call get_command_argument(1, mode)
  if (mode == 'lines') then
    open(newunit=unit, status='scratch')
    !$omp target teams distribute parallel do
    do i = 1, 20000
      write(unit, '(i6)') i
    end do
    rewind(unit)
    columns = 0
    do i = 1, 20000
      read(unit, *) n
      columns(1) = columns(1) + n
    end do
    if (columns(1) == 10000 * 20001) print *, '20000 lines'
  end if
  write(*, '(a)', advance='no') 'before'
  !$omp target
  write(*, '(i3, f6.2, 1x, a)', advance='no') 3, 1.5, 'abc'
  !$omp end target
  print '(a)', ' after'
end program
