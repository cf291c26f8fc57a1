weft_add_test(sequences compiled.cpp layers.cpp scan.cpp sparse.cpp)
