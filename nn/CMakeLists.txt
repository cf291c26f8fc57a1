weft_layer(nn
  SOURCES
    containers.cpp init.cpp module.cpp state_dict.cpp summary.cpp
    conv.cpp dropout.cpp linear.cpp normalization.cpp pooling.cpp
    loss.cpp
    data/idx.cpp
    optim/adam.cpp optim/optimizer.cpp optim/sgd.cpp
  USES weft_frontend)
target_link_libraries(weft_nn PRIVATE ZLIB::ZLIB)
