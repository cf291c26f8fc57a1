set(shared_sources core/cuda/driver.cpp core/cuda/gpu.cpp core/cuda/runner.cpp core/execution.cpp
                   core/sort.cpp core/team.cpp linalg/lapack.cpp linalg/routines.cpp)

weft_layer(runtime
  SOURCES ${shared_sources} buffer.cpp cuda/device.cpp cuda/program.cpp dtype.cpp
          packing_program.cpp program.cpp routines.cpp threads.cpp
  USES Boost::headers Threads::Threads ${CMAKE_DL_LIBS})

# weft::runtime, for programs that only load and run artifacts.
add_library(weft_loader STATIC loader/elf_file.cpp loader/model.cpp)
add_library(weft::runtime ALIAS weft_loader)
set_target_properties(weft_loader PROPERTIES EXPORT_NAME runtime OUTPUT_NAME weft-runtime)
weft_expose(weft_loader runtime runtime.h)
target_compile_features(weft_loader PUBLIC cxx_std_20)
target_link_libraries(weft_loader PRIVATE ${CMAKE_DL_LIBS})

# The core goes into every artifact, so it uses nothing from the C++ library that needs linking. It
# keeps to C++20, for the cross compilers that distributions have.
set(core_sources ${shared_sources} core/abi.cpp core/arguments.cpp core/cpu_engine.cpp
                 core/cuda/engine.cpp core/engine.cpp core/image.cpp core/state.cpp)
set(core_options -O2 -g0 -fno-exceptions -fno-rtti -fvisibility=hidden -fno-sanitize=all -fno-lto
                 -U_GLIBCXX_ASSERTIONS)
add_library(weft_core OBJECT ${core_sources})
set_target_properties(weft_core PROPERTIES CXX_STANDARD 20)
target_compile_options(weft_core PRIVATE ${core_options})
weft_expose(weft_core runtime/core runtime/linalg)

add_custom_command(
  OUTPUT core-x86-64.o
  COMMAND ${WEFT_LLVM_ROOT}/bin/ld.lld -r $<TARGET_OBJECTS:weft_core> -o core-x86-64.o
  DEPENDS weft_core $<TARGET_OBJECTS:weft_core>
  COMMAND_EXPAND_LISTS)

find_program(WEFT_AARCH64_CXX aarch64-linux-gnu-g++ DOC "Without it, there is no target aarch64")
if(WEFT_AARCH64_CXX)
  list(FILTER core_sources EXCLUDE REGEX cuda)
  list(TRANSFORM core_sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
  # Whatever changes the core for one architecture changes it for the other. Kernels need the two
  # helpers to convert long doubles.
  add_custom_command(
    OUTPUT core-aarch64.o
    COMMAND ${WEFT_AARCH64_CXX} -std=c++20 ${core_options} -fPIC -ffunction-sections -fdata-sections
            -mno-outline-atomics -I ${PROJECT_BINARY_DIR}/include/weft_core -r -nostdlib
            ${core_sources} -u __extenddftf2 -u __trunctfdf2 -lgcc -o core-aarch64.o
    DEPENDS core-x86-64.o)
else()
  add_custom_command(OUTPUT core-aarch64.o COMMAND ${CMAKE_COMMAND} -E touch core-aarch64.o)
endif()
add_custom_target(weft_core_objects DEPENDS core-x86-64.o core-aarch64.o)
