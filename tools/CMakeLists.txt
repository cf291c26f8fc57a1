add_executable(weft-opt weft_opt.cpp)
target_link_libraries(weft-opt PRIVATE weft_passes)
