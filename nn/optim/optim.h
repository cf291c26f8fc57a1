#pragma once

#include "weft/nn/checkpoint.h"
#include "weft/nn/optim/adagrad.h"
#include "weft/nn/optim/adam.h"
#include "weft/nn/optim/clip_grad.h"
#include "weft/nn/optim/rmsprop.h"
#include "weft/nn/optim/schedule.h"
#include "weft/nn/optim/sgd.h"
