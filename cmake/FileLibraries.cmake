# weft_file_libraries: what frontend/files and frontend/onnx need.

find_package(nlohmann_json 3.11 REQUIRED)
find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)
# Debian 12's CMake package for libzip fails unless its command-line tools are installed too.
find_path(LIBZIP_INCLUDE_DIR zip.h REQUIRED)
find_library(LIBZIP_LIBRARY zip REQUIRED)

add_library(weft_file_libraries INTERFACE)
target_include_directories(weft_file_libraries SYSTEM INTERFACE
  ${DLPACK_INCLUDE_DIR} ${LIBZIP_INCLUDE_DIR} ${PROTOZERO_INCLUDE_DIR})
target_link_libraries(weft_file_libraries INTERFACE nlohmann_json::nlohmann_json ${LIBZIP_LIBRARY})
