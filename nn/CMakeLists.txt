weft_layer(nn
  SOURCES conv.cpp loss.cpp module.cpp optim/adam.cpp optim/optimizer.cpp optim/sgd.cpp
  USES weft_frontend)
