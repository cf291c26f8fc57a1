# fashion_mnist/classify.c needs the trained model, so fashion_mnist/run compiles it.
add_executable(fashion-train fashion_mnist/train.cpp)
target_link_libraries(fashion-train PRIVATE weft::weft)
