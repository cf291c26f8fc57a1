# The core goes into every artifact, so it uses nothing from the C++ library that needs linking.
set(core_sources core/cuda/driver.cpp core/cuda/gpu.cpp core/cuda/runner.cpp core/execution.cpp
                 core/sort.cpp core/team.cpp linalg/lapack.cpp linalg/routines.cpp)
add_library(weft_core OBJECT ${core_sources} core/artifact.cpp core/cpu_engine.cpp core/cuda/engine.cpp)
target_compile_options(weft_core PRIVATE -O2 -g0 -fno-exceptions -fno-rtti -fvisibility=hidden
                       -fno-sanitize=all -fno-lto -U_GLIBCXX_ASSERTIONS)
weft_expose(weft_core runtime/core runtime/linalg)

weft_layer(runtime
  SOURCES ${core_sources} buffer.cpp cuda/device.cpp cuda/program.cpp dtype.cpp program.cpp
          routines.cpp threads.cpp
  USES Boost::headers Threads::Threads ${CMAKE_DL_LIBS})
