#pragma once

namespace weft {

/// Sets how many threads run a program, the caller included. Results do not depend on it.
void set_num_threads(int count);

/// By default, the number of CPUs that the process may run on.
int get_num_threads();

}  // namespace weft
