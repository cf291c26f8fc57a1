find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)

add_library(bench_worker OBJECT cpp/worker.cpp)
target_include_directories(bench_worker PUBLIC cpp)
target_link_libraries(bench_worker PRIVATE nlohmann_json::nlohmann_json)

add_executable(weft-bench cpp/data.cpp cpp/machine.cpp cpp/main.cpp cpp/modes.cpp cpp/programs.cpp)
target_include_directories(weft-bench PRIVATE ${PROJECT_SOURCE_DIR}/examples)
target_link_libraries(weft-bench PRIVATE bench_worker weft_artifact_call CLI11::CLI11 Threads::Threads)

add_executable(weft-sweep sweep/cases.cpp sweep/main.cpp)
target_link_libraries(weft-sweep PRIVATE bench_worker weft::weft)

# The limits must be the machine's, whatever the build type.
set_source_files_properties(cpp/machine.cpp PROPERTIES
  COMPILE_OPTIONS "-O3;-march=native;-ffp-contract=fast" SKIP_PRECOMPILE_HEADERS ON)
