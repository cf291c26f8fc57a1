# A project of its own: cmake -S examples/streaming -B build -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 4.4)
project(streaming LANGUAGES C CXX)

if(NOT TARGET weft::weft)
  find_package(weft REQUIRED)
endif()

weft_add_model(effect GENERATOR effect.cpp)

add_executable(stream stream.c)
target_link_libraries(stream PRIVATE effect)
