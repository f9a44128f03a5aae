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
  integer :: value, bins(4)
  !$omp target map(from: value)
  value = scaled(7)
#ifdef READS
  read *, value
#endif
#ifdef COMPARES
  !$omp atomic compare
  if (value == 0) value = 1
#endif
  !$omp end target
#ifdef STRIDED_MAP
  !$omp target enter data map(to: bins(1:4:2))
#endif
  print *, value, sum_on_device(1000)
end program
