find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)

add_executable(weft-bench cpp/data.cpp cpp/machine.cpp cpp/main.cpp cpp/programs.cpp cpp/worker.cpp)
target_link_libraries(weft-bench
  PRIVATE weft::weft CLI11::CLI11 nlohmann_json::nlohmann_json Threads::Threads)

# The limits must be the machine's, whatever the build type.
set_source_files_properties(cpp/machine.cpp PROPERTIES
  COMPILE_OPTIONS "-O3;-march=native;-ffp-contract=fast" SKIP_PRECOMPILE_HEADERS ON)
