#pragma once

#include <string>

#include "worker.h"

namespace bench {

// Prepares the job's program, written with Weft, without running it.
Loaded load(const Job& job);

// A line for each program, with the names of its sizes.
std::string list_programs();

}  // namespace bench
