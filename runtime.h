#pragma once

/// The target weft::runtime, which loads and runs artifacts and has no compiler in it.

#include "weft/runtime/error.h"
#include "weft/runtime/loader/model.h"
