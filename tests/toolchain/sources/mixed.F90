! Calls library.c, on the device and on the host. Each macro adds something that cannot run on a device.
program mixed
  use iso_c_binding
  implicit none
  interface
    integer(c_int) function scaled(value) bind(c)
      import
      !$omp declare target
      integer(c_int), value :: value
    end function
    integer(c_long) function sum_on_device(count) bind(c)
      import
      integer(c_int), value :: count
    end function
  end interface
  integer :: value, bins(4), i
  !$omp target map(from: value)
  value = scaled(7)
#ifdef FORMATTED
  write(*, '(i3)') value
#endif
  !$omp end target
#ifdef ARRAY_REDUCTION
  !$omp target teams distribute parallel do reduction(+: bins)
  do i = 1, 100
    bins(1 + mod(i, 4)) = bins(1 + mod(i, 4)) + 1
  end do
#endif
  print *, value, sum_on_device(1000)
end program
