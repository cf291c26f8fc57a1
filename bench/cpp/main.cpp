#include <exception>
#include <iostream>
#include <limits>
#include <map>

#include <CLI/CLI.hpp>
#include <weft/weft.h>

#include "machine.h"
#include "programs.h"
#include "worker.h"

int main(int argc, char** argv) try {
  bench::Job job;
  std::string mode = "lazy";
  double seconds = 1;
  int threads = 0;
  bool serve = false;
  size_t footprint = 0;

  const CLI::Range positive(1, std::numeric_limits<int>::max(), "POSITIVE");
  const std::map<std::string, bench::Mode> modes = {{"lazy", bench::Mode::kLazy},
                                                    {"jit", bench::Mode::kJit},
                                                    {"artifact", bench::Mode::kArtifact}};
  CLI::App app("Prints the median time of one program on random inputs.", "weft-bench");
  app.footer(bench::list_programs());
  app.add_option("program", job.program, "One of those below");
  app.add_option("sizes", job.sizes, "The program's sizes")->check(positive);
  app.add_option("--device", job.device, "Default: cpu")->check(CLI::IsMember({"cpu", "cuda"}));
  app.add_option("--dtype", job.dtype, "Default: float32")
      ->check(CLI::IsMember({"float32", "bfloat16"}));
  app.add_option("--mode", mode, "On a CPU (default: lazy)")->check(CLI::IsMember(modes));
  app.add_option("--seconds", seconds, "How long to sample (default: 1)")
      ->check(CLI::Range(0.001, 86400.0));
  auto* threads_option =
      app.add_option("--threads", threads, "Thread count (default: Weft's own)")->check(positive);
  app.add_flag("--serve", serve, "Be a worker of the benchmark driver instead");
  const auto* limits =
      app.add_option("--limits", footprint,
                     "Print the FMA peak and the bandwidth over this many bytes instead")
          ->needs(threads_option);
  CLI11_PARSE(app, argc, argv);

  if (*limits) {
    std::cout << R"({"flops_per_second": )" << bench::fma_peak(threads)
              << R"(, "bytes_per_second": )" << bench::bandwidth(threads, footprint) << "}\n";
    return 0;
  }
  if (threads > 0) weft::set_num_threads(threads);
  const auto load = [&](const bench::Job& given) { return bench::load(given, modes.at(mode)); };
  if (serve) {
    bench::serve(load);
    return 0;
  }
  const bench::Loaded program = load(job);
  program.call();  // compiles
  std::cout << 1e6 * bench::median_seconds(program.call, seconds) << " µs\n";
} catch (const std::exception& error) {
  std::cerr << "weft-bench: " << error.what() << '\n';
  return 1;
}
