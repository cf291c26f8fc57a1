#pragma once

#include "weft/nn/data/batches.h"
#include "weft/nn/data/collate.h"
#include "weft/nn/data/idx.h"
#include "weft/nn/data/normalize.h"
