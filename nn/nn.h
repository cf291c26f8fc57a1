#pragma once

// Modules, layers, losses, optimisers and data.

#include "weft/nn/activation.h"
#include "weft/nn/attention.h"
#include "weft/nn/containers.h"
#include "weft/nn/conv.h"
#include "weft/nn/data/data.h"
#include "weft/nn/distance.h"
#include "weft/nn/dropout.h"
#include "weft/nn/embedding.h"
#include "weft/nn/flatten.h"
#include "weft/nn/init.h"
#include "weft/nn/linear.h"
#include "weft/nn/loss_modules.h"
#include "weft/nn/module.h"
#include "weft/nn/normalization.h"
#include "weft/nn/optim/optim.h"
#include "weft/nn/pooling.h"
#include "weft/nn/positional_encoding.h"
#include "weft/nn/recurrent.h"
#include "weft/nn/transformer.h"
#include "weft/nn/vision.h"
