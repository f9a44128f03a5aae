!mod$ v1 sum:c162167ce029dec2
module mpi
include 'mpif.h'
end
