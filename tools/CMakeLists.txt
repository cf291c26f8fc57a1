add_executable(weft-opt weft_opt.cpp)
target_link_libraries(weft-opt PRIVATE weft_passes)

# The benchmarks call artifacts in the same way.
add_library(weft_artifact_call OBJECT cli/artifact.cpp)
target_include_directories(weft_artifact_call INTERFACE .)
target_link_libraries(weft_artifact_call PUBLIC weft::weft weft::runtime)

find_package(CLI11 REQUIRED)
add_executable(weft-cli cli/compile.cpp cli/main.cpp cli/progress.cpp cli/run.cpp)
add_executable(weft::cli ALIAS weft-cli)
target_link_libraries(weft-cli PRIVATE weft_artifact_call CLI11::CLI11 Threads::Threads)
file(RELATIVE_PATH libdir_from_bindir ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(weft-cli PROPERTIES OUTPUT_NAME weft EXPORT_NAME cli
                      INSTALL_RPATH $ORIGIN/${libdir_from_bindir})
target_compile_definitions(weft-cli PRIVATE WEFT_VERSION="${PROJECT_VERSION}")
