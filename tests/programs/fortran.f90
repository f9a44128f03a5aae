! Fortran's constructs, arrays and statements on the device. An argument names a case that fails.
!! gpus | | ok: thread 3 of 100% 1.5 T \(1\.,-2\.\) 7 8 9
!! virtual | SLIPWAY_VIRTUAL_SEED=1 | ok
!! gpus | stop | fails: main:[0-9]+ .*ERROR STOP -12
!! gpus | overlap | fails: 'lonely[^']*' at .* partly overlaps
!! gpus | text | fails: STOP enough
module shapes
  use omp_lib
  implicit none
  type body
    real :: position(3), mass
  end type
  type field
    integer :: n
    real(8), allocatable :: values(:)
  end type
  real(8) :: factor = 2
  real(8), allocatable :: table(:)
  !$omp declare target(factor, table)
contains
  subroutine check(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (holds) return
    print *, 'failed: ', what
    error stop 2
  end subroutine

  ! Flang maps a c_ptr through a mapper of its own making.
  subroutine parameters_after_a_mapper()
    use iso_c_binding
    type(c_ptr) :: address
    integer, target :: after(2)
    after = 0
    address = c_null_ptr
    !$omp target map(from: address) map(tofrom: after)
    after(1) = 2
    address = c_loc(after)
    !$omp end target
    call check(c_associated(address) .and. after(1) == 2, 'a parameter after a mapper')
  end subroutine

  subroutine triad(a, b, c)
    real(8), intent(out) :: a(:)
    real(8), intent(in) :: b(:), c(:)
    integer :: i
    !$omp target teams distribute parallel do
    do i = 1, size(a)
      a(i) = b(i) + factor * c(i)
    end do
  end subroutine

  real(8) function explicit_sum(n, x)
    !$omp declare target
    integer, intent(in) :: n
    real(8), intent(in) :: x(n)
    explicit_sum = sum(x)
  end function

  real(8) function with_automatic_arrays(n)
    !$omp declare target
    integer, intent(in) :: n
    real(8) :: t(n), u(n, 2)
    real(8), allocatable :: grown(:)
    integer :: i
    t = [(i, i = 1, n)]
    t(2:n) = t(1:n - 1)
    u = spread(t, 2, 2)
    grown = u(:, 2)
    with_automatic_arrays = explicit_sum(2, u(n, :)) + maxval(grown) + minval(t) + dot_product(t(1:2), u(1:2, 1)) + &
                            count(t > 1) + maxloc(t, 1) + product(t(1:3))
    deallocate(grown)
  end function

  subroutine fill_in_parallel(x, value)
    !$omp declare target
    real(8) :: x(40), value
    integer :: j
    !$omp parallel do
    do j = 1, 40
      x(j) = value + j
    end do
  end subroutine

  subroutine compare_pointers(same, other)
    !$omp declare target
    logical, intent(out) :: same, other
    integer, target :: whole(6)
    integer, pointer :: part(:)
    part => whole(1::2)
    same = associated(part, whole(1:5:2))
    other = associated(part, whole(1:3))
  end subroutine

  subroutine overlap()
    integer :: lonely(4)
    !$omp target enter data map(to: lonely(1:2))
    !$omp target enter data map(to: lonely(2:4))
  end subroutine

  subroutine loops()
    real(8), allocatable :: a(:), b(:), c(:)
    integer, allocatable :: grid(:, :, :)
    integer :: i, j, k, last
    allocate(a(3000), b(3000), c(3000), grid(-1:5, 9, 4))
    b = 1
    c = [(i, i = 1, 3000)]
    call triad(a, b, c)
    call check(all(a == 1 + 2 * c), 'assumed shape')
    call triad(a(1:0), b, c)
    !$omp target teams distribute parallel do collapse(3) map(from: grid)
    do k = 1, 4
      do j = 9, 1, -1
        do i = -1, 5
          grid(i, j, k) = i + 10 * j + 100 * k
        end do
      end do
    end do
    call check(grid(-1, 1, 1) == 109 .and. grid(5, 9, 4) == 495 .and. sum(grid) == 76104, 'collapse')
    !$omp target parallel do map(a) map(last) num_threads(5)
    do i = 1, 3000, 7
      a(i) = omp_get_num_threads()
      if (i == 2997) last = i
    end do
    call check(all(a(1::7) == 5) .and. a(2) == 5 .and. a(3) == 7 .and. last == 2997, 'parallel do')
  end subroutine

  subroutine reductions()
    real(8) :: x(5000), total, rows(50), row
    real :: largest
    integer :: i, j, n
    logical :: every
    x = [(i, i = 1, 5000)]
    total = 1
    largest = 0
    n = 0
    every = .true.
    !$omp target teams distribute parallel do reduction(+: total, n) reduction(max: largest) reduction(.and.: every)
    do i = 1, 5000
      total = total + x(i)
      n = n + 1
      largest = max(largest, real(x(i)))
      every = every .and. x(i) > 0
    end do
    call check(total == 12502501 .and. n == 5000 .and. largest == 5000 .and. every, 'combined reduction')
    !$omp target teams distribute parallel do reduction(+: n) num_teams(7) thread_limit(64) num_threads(33)
    do i = 1, 1000
      n = n + 1
    end do
    !$omp target teams distribute reduction(+: n)
    do i = 1, 100
      n = n + i
    end do
    call check(n == 11050, 'reductions of part of a team, and of teams alone')
    !$omp target teams distribute private(row) map(from: rows)
    do i = 1, 50
      row = i
      !$omp parallel do reduction(+: row)
      do j = 1, 100
        row = row + x(j)
      end do
      rows(i) = row
    end do
    call check(all(rows == 5050 + x(1:50)), 'nested reduction')
  end subroutine

  subroutine sharing()
    real(8) :: scratch(40), sums(9), s
    integer :: i, visits
    visits = 0
    !$omp target teams distribute private(scratch) map(from: sums) map(visits)
    do i = 1, 9
      call fill_in_parallel(scratch, real(i, 8))
      sums(i) = sum(scratch)
      !$omp atomic
      visits = visits + 1
    end do
    call check(all(sums == [(820 + 40 * i, i = 1, 9)]) .and. visits == 9, 'a private array of the team')
    s = 1
    !$omp target map(sums)
    s = s + 1
    !$omp parallel num_threads(9)
    sums(omp_get_thread_num() + 1) = s
    !$omp end parallel
    !$omp end target
    call check(all(sums == 2), 'a firstprivate scalar')
  end subroutine

  subroutine data_environment()
    type(body) :: bodies(10)
    type(field) :: f
    integer :: i
    bodies = body([1, 2, 3], 2)
    f%n = 10
    allocate(f%values(10), table(10))
    f%values = 1
    table = 5
    factor = 3
    !$omp target update to(factor)
    !$omp target enter data map(to: table)
    !$omp target data map(bodies) map(f, f%values)
    !$omp target teams distribute parallel do
    do i = 1, 10
      bodies(i)%position = bodies(i)%position * bodies(i)%mass
      f%values(i) = f%values(i) + factor * table(i) + f%n
    end do
    !$omp end target data
    call check(all(bodies%position(3) == 6) .and. all(f%values == 26), 'derived types and module variables')
  end subroutine

  subroutine intrinsics()
    real(8) :: got(8), x, m(2, 2)
    integer :: three
    logical :: same, other
    x = 0.5d0
    three = 3
    m = reshape([1, 2, 3, 4], [2, 2])
    !$omp target map(from: got) map(m)
    got(1) = with_automatic_arrays(three + 2)
    got(2) = sin(x) + exp(x) + x**x + x**three + tanh(x) + erf(x) + atan2(x, 2 * x) + log(x) + sqrt(x)
    got(3) = mod(-7 * x, 3 * x) + modulo(-7 * x, 3 * x) + nint(5 * x)
    got(4) = norm2([6 * x, 8 * x])
    m = matmul(m, transpose(m))
    got(5:6) = sum(m, dim=1)
    got(7:8) = cshift(got(5:6), 1)
    !$omp end target
    !$omp target map(from: same, other)
    call compare_pointers(same, other)
    !$omp end target
    call check(same .and. .not. other, 'associated')
    call check(got(1) == 25, 'automatic arrays')
    call check(abs(got(2) - (sin(x) + exp(x) + x**x + x**3 + tanh(x) + erf(x) + atan2(x, 2 * x) + log(x) + sqrt(x))) < 1d-12, 'math')
    call check(all(got(3:) == [3.5, 5.0, 24.0, 34.0, 34.0, 24.0]), 'intrinsics')
  end subroutine
end module

program fortran
  use shapes
  implicit none
  character(8) :: name
  logical :: on_host
  integer :: list(3)
  !$omp target map(from: on_host)
  on_host = omp_is_initial_device()
  !$omp end target
  call check(.not. on_host, 'runs on the device')
  call get_command_argument(1, name)
  if (name == 'stop') then
    !$omp target
    error stop -12
    !$omp end target
  else if (name == 'overlap') then
    call overlap()
  else if (name == 'text') then
    !$omp target
    stop 'enough'
    !$omp end target
  end if
  call loops()
  call reductions()
  call sharing()
  call data_environment()
  call parameters_after_a_mapper()
  call intrinsics()
  list = [7, 8, 9]
  !$omp target
  print *, 'thread', 3, 'of ', '100%', 1.5, .true., (1.0, -2.0), list
  !$omp end target
end program
