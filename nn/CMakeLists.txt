weft_layer(nn
  SOURCES
    containers.cpp init.cpp module.cpp state_dict.cpp summary.cpp
    conv.cpp dropout.cpp linear.cpp normalization.cpp pooling.cpp
    attention.cpp embedding.cpp positional_encoding.cpp recurrence.cpp recurrent.cpp transformer.cpp
    checkpoint.cpp loss.cpp
    data/batches.cpp data/collate.cpp data/idx.cpp data/normalize.cpp
    distributed/data_parallel.cpp
    optim/adagrad.cpp optim/adam.cpp optim/clip_grad.cpp optim/optimizer.cpp optim/rmsprop.cpp
    optim/schedule.cpp optim/sgd.cpp
  USES weft_frontend)
target_link_libraries(weft_nn PRIVATE ZLIB::ZLIB)
