#pragma once

#include <string>

#include "data.h"
#include "worker.h"

namespace bench {

// Prepares the job's program, written with Weft, without running it.
Loaded load(const Job& job, Mode mode);

// A line for each program, with the names of its sizes.
std::string list_programs();

}  // namespace bench
