#pragma once

#include <cstdint>

namespace weft::simulator {

/// What has happened since the library was loaded. Calls that failed are not counted.
struct Report {
  int64_t launches = 0;     ///< calls of cuLaunchKernel, captured or not
  int64_t kernels_run = 0;  ///< kernels that have run, in graphs or not
  int64_t graph_instantiations = 0;
  int64_t graph_updates = 0;
  int64_t graph_launches = 0;
  int64_t allocations = 0;  ///< of device memory
  int64_t frees = 0;
  int64_t allocated_bytes = 0;  ///< held now
  int64_t pinned_allocations = 0;
  int64_t copies_to_device = 0;
  int64_t copies_to_host = 0;
  int64_t synchronisations = 0;  ///< calls that wait for the device, blocking copies included
  int64_t module_loads = 0;
  char last_message[1024] = {};  ///< the start of the last message on stderr
};

/// The one function that a real driver lacks.
extern "C" void weft_simulator_report(Report* report);

}  // namespace weft::simulator
