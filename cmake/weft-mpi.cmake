# weft::mpi, for programs that include weft/nn/distributed/mpi.h. It exists where MPI is found.

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
set(weft_mpi_FOUND ${MPI_CXX_FOUND})
if(weft_mpi_FOUND AND NOT TARGET weft::mpi)
  add_library(weft::mpi INTERFACE IMPORTED)
  target_link_libraries(weft::mpi INTERFACE weft::weft MPI::MPI_CXX)
endif()
