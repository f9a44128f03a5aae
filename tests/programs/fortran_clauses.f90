! Clauses and sections that Flang alone gets wrong.
!! gpus | | ok
!! virtual | SLIPWAY_VIRTUAL_SEED=1 | ok
module clauses
  use omp_lib
  implicit none
  type grid
    integer :: rows = 0
    real(8), allocatable :: cells(:, :)
  end type
contains
  subroutine check(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (.not. holds) error stop what
  end subroutine

  subroutine sections(a)
    integer, intent(inout) :: a(:, :)
    integer :: expected(size(a, 1), size(a, 2))
    a = 0
    !$omp target enter data map(to: a)
    !$omp target
    a = 1
    !$omp end target
    !$omp target update from(a(2, :), a(3:1:-2, 2:6:3))
    !$omp target exit data map(delete: a)
    expected = 0
    expected(2, :) = 1
    expected(3:1:-2, 2:6:3) = 1
    call check(all(a == expected), 'update moves a row and a strided section, and delete moves nothing')
  end subroutine

  subroutine derived_type()
    type(grid) :: g
    integer :: i
    g%rows = 40
    allocate(g%cells(0:39, 2), source=1d0)
    !$omp target teams distribute parallel do
    do i = 0, 39
      g%cells(i, 2) = g%cells(i, 1) + g%rows
    end do
    call check(all(g%cells(:, 2) == 41), 'an implicit map keeps scalar components')
  end subroutine

  subroutine device_addresses()
    real, allocatable, target :: a(:)
    allocate(a(-2:9), source=1.0)
    !$omp target data map(a)
    !$omp target data use_device_addr(a)
    !$omp target has_device_addr(a)
    a(-2) = size(a)
    !$omp end target
    !$omp end target data
    !$omp end target data
    call check(a(-2) == 12, 'use_device_addr')
  end subroutine

  subroutine worksharing()
    integer :: first(200), second(200), owner(12), copies(0:4), value, last, i
    last = 0
    !$omp target map(last)
    !$omp parallel num_threads(5) private(value)
    !$omp do
    do i = 1, 200
      first(i) = i
    end do
    !$omp do
    do i = 1, 200
      second(i) = first(201 - i)
    end do
    !$omp do schedule(static, 2)
    do i = 1, 12
      owner(i) = omp_get_thread_num()
    end do
    !$omp single
    value = 7
    !$omp end single copyprivate(value)
    copies(omp_get_thread_num()) = value
    !$omp do ordered
    do i = 4, 1, -1
      !$omp ordered
      last = 10 * last + i
      !$omp end ordered
    end do
    !$omp end parallel
    !$omp end target
    call check(all(second == [(i, i = 200, 1, -1)]), 'the barrier after do')
    call check(all(owner == [0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 0, 0]), 'schedule')
    call check(all(copies == 7) .and. last == 4321, 'copyprivate and ordered')
  end subroutine

  subroutine array_reductions(n)
    integer, intent(in) :: n
    integer :: few(0:3), counts(n), offsets(2), i, j
    real(8), allocatable :: peaks(:)
    real(8) :: total
    few = 1
    counts = 0
    offsets = 1
    total = 1
    allocate(peaks(n), source=0d0)
    !$omp target teams distribute parallel do reduction(+: counts) reduction(max: peaks)
    do i = 1, 10 * n
      counts(1 + mod(i, n)) = counts(1 + mod(i, n)) + 1
      peaks(1 + mod(i, n)) = max(peaks(1 + mod(i, n)), real(i, 8))
    end do
    call check(all(counts == 10) .and. peaks(1) == 10 * n, 'reductions of arrays whose size varies')
    !$omp target teams loop reduction(+: few) firstprivate(offsets)
    do i = 1, 400
      few(mod(i, 4)) = few(mod(i, 4)) + offsets(2)
    end do
    !$omp target teams loop reduction(+: total)
    do j = 1, 7
      !$omp parallel do reduction(+: total)
      do i = 1, n
        total = total + twice(1.0)
      end do
    end do
    call check(all(few == 101) .and. total == 1 + 14 * n, 'reductions on teams loop')
  end subroutine

  subroutine private_variables()
    integer :: sums(100), last, i, k
    integer, allocatable :: work(:)
    allocate(work(3))
    !$omp target teams distribute parallel do private(work) lastprivate(last)
    do i = 1, 100
      work = [(k, k = 1, 1 + mod(i, 5))]
      last = sum(work)
      sums(i) = last
    end do
    call check(all(sums(1:5) == [3, 6, 10, 15, 1]) .and. last == 1, 'a private array that is allocated anew')
  end subroutine

  real function twice(x)
    real, intent(in) :: x
    twice = 2 * x
  end function

  real function applied(f, x)
    procedure(twice) :: f
    real, intent(in) :: x
    applied = f(x)
  end function

  real function halved(x)
    real, intent(in) :: x
    halved = x / 2
  end function

  subroutine procedure_argument()
    real :: half
    !$omp target map(from: half)
    half = applied(halved, 3.0)
    !$omp end target
    call check(half == 1.5, 'a procedure that is only passed')
  end subroutine

  subroutine concurrent()
    integer :: a(50, 4), least, i, j
    integer(8) :: total
    total = 5
    least = 99
    do concurrent (j = 1:4, i = 1:50) reduce(+: total) reduce(min: least)
      a(i, j) = merge(-1, i + j, is_on_host())
      total = total + a(i, j)
      least = min(least, a(i, j))
    end do
    call check(total == 5 + sum(a) .and. least == 2, 'do concurrent')
  end subroutine

  pure logical function is_on_host()
    use iso_c_binding
    interface
      pure integer(c_int) function is_initial_device() bind(c, name='omp_is_initial_device')
        import
      end function
    end interface
    is_on_host = is_initial_device() /= 0
  end function

  subroutine distributed_statements()
    real :: a(0:299), scale
    real, allocatable :: b(:)
    allocate(b(300), source=2.0)
    !$omp target teams workdistribute
    a = 3 * b + 1
    b = a - b
    !$omp end target teams workdistribute
    call check(all(a == 7) .and. all(b == 5), 'workdistribute, element by element')
    a(0) = 1
    !$omp target teams workdistribute
    scale = 2
    a(1:) = scale * a(:298)
    b = a / maxval(a)
    !$omp end target teams workdistribute
    call check(a(1) == 2 .and. all(b(3:) == 1), 'workdistribute, with elements that depend on others')
  end subroutine
end module

program main
  use clauses
  implicit none
  integer :: storage(6, 7)
  storage = 9
  call concurrent()
  call sections(storage(1:5:2, :))
  call check(all(storage(2::2, :) == 9), 'the rows between those of a strided argument')
  call derived_type()
  call device_addresses()
  call worksharing()
  call array_reductions(7)
  call array_reductions(300)
  call private_variables()
  call procedure_argument()
  call distributed_statements()
end program
