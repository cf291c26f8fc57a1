weft_layer(nn
  SOURCES
    conv.cpp loss.cpp module.cpp
    data/idx.cpp
    optim/adam.cpp optim/optimizer.cpp optim/sgd.cpp
  USES weft_frontend)
target_link_libraries(weft_nn PRIVATE ZLIB::ZLIB)
