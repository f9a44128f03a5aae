! Fortran twins of the kernels in bench/openmp, which main.cpp times. Those named assumed_* work on descriptors.
module kernels
  use iso_c_binding
  use omp_lib
  implicit none
contains
  subroutine triad_of_shapes(a, b, c)
    real(8), intent(inout) :: a(:)
    real(8), intent(in) :: b(:), c(:)
    integer :: i
    !$omp target teams distribute parallel do
    do i = 1, size(a)
      a(i) = b(i) + 3 * c(i)
    end do
  end subroutine

  subroutine assumed_triad(a, b, c, n) bind(c)
    integer, value :: n
    real(8) :: a(n), b(n), c(n)
    call triad_of_shapes(a, b, c)
  end subroutine

  real(8) function dot_of_shapes(a, b) result(total)
    real(8), intent(in) :: a(:), b(:)
    integer :: i
    total = 0
    !$omp target teams distribute parallel do reduction(+: total)
    do i = 1, size(a)
      total = total + a(i) * b(i)
    end do
  end function

  real(8) function assumed_dot(a, b, n) bind(c)
    integer, value :: n
    real(8) :: a(n), b(n)
    assumed_dot = dot_of_shapes(a, b)
  end function

  subroutine triad_teams_loop(a, b, c, n) bind(c)
    integer, value :: n
    real(8) :: a(n), b(n), c(n)
    integer :: i
    !$omp target teams loop
    do i = 1, n
      a(i) = b(i) + 3 * c(i)
    end do
  end subroutine

  subroutine triad_simd(a, b, c, n) bind(c)
    integer, value :: n
    real(8) :: a(n), b(n), c(n)
    integer :: i
    !$omp target teams distribute simd
    do i = 1, n
      a(i) = b(i) + 3 * c(i)
    end do
  end subroutine

  subroutine triad_stated_grid(a, b, c, n) bind(c)
    integer, value :: n
    real(8) :: a(n), b(n), c(n)
    integer :: i
    !$omp target teams distribute parallel do num_teams(1024) thread_limit(512)
    do i = 1, n
      a(i) = b(i) + 3 * c(i)
    end do
  end subroutine

  subroutine triad_concurrent(a, b, c, n) bind(c)
    integer, value :: n
    real(8) :: a(n), b(n), c(n)
    integer :: i
    do concurrent (i = 1:n)
      a(i) = b(i) + 3 * c(i)
    end do
  end subroutine

  subroutine schedule_dynamic(a, b, c, n) bind(c)
    integer, value :: n
    real(8) :: a(n), b(n), c(n)
    integer :: i
    !$omp target teams distribute parallel do schedule(dynamic)
    do i = 1, n
      a(i) = b(i) + 3 * c(i)
    end do
  end subroutine

  real function sum_float(a, n) result(total) bind(c)
    integer, value :: n
    real :: a(n)
    integer :: i
    total = 0
    !$omp target teams distribute parallel do reduction(+: total)
    do i = 1, n
      total = total + a(i)
    end do
  end function

  subroutine min_max_int(a, n, least, most) bind(c)
    integer, value :: n
    integer :: a(n), least, most, i
    !$omp target teams distribute parallel do reduction(min: least) reduction(max: most)
    do i = 1, n
      least = min(least, a(i))
      most = max(most, a(i))
    end do
  end subroutine

  subroutine three_reductions(a, n, total, squares, large) bind(c)
    integer, value :: n
    real(8) :: a(n), total, squares
    integer(8) :: large
    integer :: i
    !$omp target teams distribute parallel do reduction(+: total, squares, large)
    do i = 1, n
      total = total + a(i)
      squares = squares + a(i)**2
      if (a(i) > 7) large = large + 1
    end do
  end subroutine

  subroutine reduce_array(keys, n, bins) bind(c)
    integer, value :: n
    integer :: keys(n), bins(0:15), i
    !$omp target teams distribute parallel do reduction(+: bins)
    do i = 1, n
      bins(keys(i)) = bins(keys(i)) + 1
    end do
  end subroutine

  subroutine atomic_histogram(keys, n, counts, bins) bind(c)
    integer, value :: n, bins
    integer :: keys(n), counts(0:bins - 1), i
    !$omp target teams distribute parallel do
    do i = 1, n
      !$omp atomic
      counts(keys(i)) = counts(keys(i)) + 1
    end do
  end subroutine

  subroutine stencil_collapse3(a, b, m) bind(c)
    integer, value :: m
    real(8) :: a(m, m, m), b(m, m, m)
    integer :: x, y, z
    !$omp target teams distribute parallel do collapse(3)
    do z = 2, m - 1
      do y = 2, m - 1
        do x = 2, m - 1
          b(x, y, z) = a(x - 1, y, z) + a(x + 1, y, z) + a(x, y - 1, z) + a(x, y + 1, z) + a(x, y, z - 1) + a(x, y, z + 1)
        end do
      end do
    end do
  end subroutine

  real(8) function jacobi_residual(a, b, m) result(residual) bind(c)
    integer, value :: m
    real(8) :: a(m, m), b(m, m)
    integer :: x, y
    residual = 0
    !$omp target teams distribute parallel do collapse(2) reduction(max: residual)
    do y = 2, m - 1
      do x = 2, m - 1
        b(x, y) = (a(x - 1, y) + a(x + 1, y) + a(x, y - 1) + a(x, y + 1)) / 4
        residual = max(residual, abs(b(x, y) - a(x, y)))
      end do
    end do
  end function

  subroutine sparse_product(starts, columns, values, x, y, rows) bind(c)
    integer, value :: rows
    integer :: starts(0:rows), columns(starts(rows)), row, at
    real(8) :: values(starts(rows)), x(0:rows - 1), y(rows), total
    !$omp target teams distribute parallel do private(total)
    do row = 1, rows
      total = 0
      do at = starts(row - 1) + 1, starts(row)
        total = total + values(at) * x(columns(at))
      end do
      y(row) = total
    end do
  end subroutine

  subroutine transpose_plain(a, b, m) bind(c)
    integer, value :: m
    real :: a(m, m), b(m, m)
    integer :: x, y
    !$omp target teams distribute parallel do collapse(2)
    do y = 1, m
      do x = 1, m
        b(x, y) = a(y, x)
      end do
    end do
  end subroutine

  subroutine nbody(x, y, z, pull, n) bind(c)
    integer, value :: n
    real :: x(n), y(n), z(n), pull(n), squared, total
    integer :: body, other
    !$omp target teams distribute parallel do private(squared, total)
    do body = 1, n
      total = 0
      do other = 1, n
        squared = (x(other) - x(body))**2 + (y(other) - y(body))**2 + (z(other) - z(body))**2 + 1
        total = total + squared**(-1.5) + 1 / sqrt(squared)
      end do
      pull(body) = total
    end do
  end subroutine

  subroutine gemv_nested(matrix, x, y, rows, columns) bind(c)
    integer, value :: rows, columns
    real(8) :: matrix(columns, rows), x(columns), y(rows), total
    integer :: i, j
    !$omp target teams distribute private(total)
    do i = 1, rows
      total = 0
      !$omp parallel do reduction(+: total)
      do j = 1, columns
        total = total + matrix(j, i) * x(j)
      end do
      y(i) = total
    end do
  end subroutine

  real(8) function row_dot(row, x, columns) result(total)
    !$omp declare target
    integer :: columns, j
    real(8) :: row(columns), x(columns)
    total = 0
    !$omp parallel do reduction(+: total)
    do j = 1, columns
      total = total + row(j) * x(j)
    end do
  end function

  subroutine gemv_call(matrix, x, y, rows, columns) bind(c)
    integer, value :: rows, columns
    real(8) :: matrix(columns, rows), x(columns), y(rows)
    integer :: i
    !$omp target teams distribute
    do i = 1, rows
      y(i) = row_dot(matrix(:, i), x, columns)
    end do
  end subroutine

  subroutine gemv_simd(matrix, x, y, rows, columns) bind(c)
    integer, value :: rows, columns
    real(8) :: matrix(columns, rows), x(columns), y(rows), total
    integer :: i, j
    !$omp target teams distribute private(total)
    do i = 1, rows
      total = 0
      !$omp simd reduction(+: total)
      do j = 1, columns
        total = total + matrix(j, i) * x(j)
      end do
      y(i) = total
    end do
  end subroutine

  subroutine gemv_loop(matrix, x, y, rows, columns) bind(c)
    integer, value :: rows, columns
    real(8) :: matrix(columns, rows), x(columns), y(rows), total
    integer :: i, j
    !$omp target teams loop private(total)
    do i = 1, rows
      total = 0
      !$omp loop reduction(+: total)
      do j = 1, columns
        total = total + matrix(j, i) * x(j)
      end do
      y(i) = total
    end do
  end subroutine

  subroutine gemv_in_place(matrix, x, y, rows, columns) bind(c)
    integer, value :: rows, columns
    real(8) :: matrix(columns, rows), x(columns), y(rows)
    integer :: i, j
    !$omp target teams distribute parallel do
    do i = 1, rows
      y(i) = 0
      do j = 1, columns
        y(i) = y(i) + matrix(j, i) * x(j)
      end do
    end do
  end subroutine

  subroutine transpose_tiled(a, b, m) bind(c)
    integer, value :: m
    real :: a(m, m), b(m, m), tile(33, 32)
    integer :: top, left, x, y
    !$omp target teams distribute collapse(2) thread_limit(256) private(tile)
    do top = 0, m - 1, 32
      do left = 0, m - 1, 32
        !$omp parallel
        !$omp do collapse(2)
        do y = 1, 32
          do x = 1, 32
            tile(x, y) = a(left + x, top + y)
          end do
        end do
        !$omp do collapse(2)
        do y = 1, 32
          do x = 1, 32
            b(top + x, left + y) = tile(y, x)
          end do
        end do
        !$omp end parallel
      end do
    end do
  end subroutine

  subroutine matmul_tiled(a, b, c, m) bind(c)
    integer, value :: m
    real :: a(m, m), b(m, m), c(m, m), tile_a(16, 16), tile_b(16, 16), total
    integer :: x, y, column, row, start, k
    !$omp target teams num_teams(m / 16 * (m / 16)) thread_limit(256) private(tile_a, tile_b)
    !$omp parallel private(x, y, column, row, total)
    x = 1 + mod(omp_get_thread_num(), 16)
    y = 1 + omp_get_thread_num() / 16
    column = mod(omp_get_team_num(), m / 16) * 16 + x
    row = omp_get_team_num() / (m / 16) * 16 + y
    total = 0
    do start = 0, m - 1, 16
      tile_a(x, y) = a(start + x, row)
      tile_b(x, y) = b(column, start + y)
      !$omp barrier
      do k = 1, 16
        total = total + tile_a(k, y) * tile_b(x, k)
      end do
      !$omp barrier
    end do
    c(column, row) = total
    !$omp end parallel
    !$omp end target teams
  end subroutine
end module
