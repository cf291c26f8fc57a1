weft_add_test(sequences scan.cpp sparse.cpp)
