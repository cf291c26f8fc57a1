# The core goes into every artifact, so it uses nothing from the C++ library that needs linking.
add_library(weft_core OBJECT core/artifact.cpp core/execution.cpp core/sort.cpp core/team.cpp
                             linalg/lapack.cpp linalg/routines.cpp)
target_compile_options(weft_core PRIVATE -O2 -g0 -fno-exceptions -fno-rtti -fvisibility=hidden
                       -fno-sanitize=all -fno-lto -U_GLIBCXX_ASSERTIONS)
weft_expose(weft_core runtime/core runtime/linalg)

weft_layer(runtime
  SOURCES buffer.cpp core/execution.cpp core/sort.cpp core/team.cpp dtype.cpp program.cpp
          linalg/lapack.cpp linalg/routines.cpp routines.cpp threads.cpp
  USES Boost::headers Threads::Threads)
