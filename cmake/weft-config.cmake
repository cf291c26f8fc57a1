include(CMakeFindDependencyMacro)
find_dependency(Boost 1.74)

include(${CMAKE_CURRENT_LIST_DIR}/weft-targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/weft-model.cmake)

if("mpi" IN_LIST weft_FIND_COMPONENTS)
  include(${CMAKE_CURRENT_LIST_DIR}/weft-mpi.cmake)
  if(weft_FIND_REQUIRED_mpi AND NOT weft_mpi_FOUND)
    set(weft_FOUND FALSE)
    set(weft_NOT_FOUND_MESSAGE "The component mpi needs an MPI, such as Debian's libopenmpi-dev.")
  endif()
endif()
