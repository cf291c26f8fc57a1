weft_add_test(nn init.cpp layers.cpp modules.cpp)
