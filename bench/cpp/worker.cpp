#include "worker.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <limits>

#include <nlohmann/json.hpp>

namespace bench {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ArrayFile, path, dtype, shape)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Job, program, sizes, inputs, weights, options, device, dtype,
                                   calls, folder)

namespace {

using nlohmann::json;

constexpr double kSampleSeconds = 1e-4;  // long enough to hide the cost of reading the clock

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

/// The least CPU time of a call on this thread, which other processes disturb little.
double least_cpu_seconds(const std::function<void()>& call, double duration) {
  const auto now = [] {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return static_cast<double>(time.tv_sec) + (1e-9 * static_cast<double>(time.tv_nsec));
  };
  double least = std::numeric_limits<double>::infinity();
  int batch = 1;
  for (double total = 0; total < duration;) {
    const double start = now();
    for (int i = 0; i < batch; ++i) call();
    const double seconds = now() - start;
    least = std::min(least, seconds / batch);
    if (seconds < kSampleSeconds) batch *= 2;
    total += seconds;
  }
  return least;
}

json first_results(const Loaded& program, const Job& job) {
  const Stopwatch watch;
  program.call();
  const double first_call = watch.seconds();

  const std::string path = job.folder + "/result" + std::to_string(getpid());
  std::ofstream file(path, std::ios::binary);
  file.exceptions(std::ios::failbit | std::ios::badbit);
  for (int i = 0; i < job.calls; ++i) {
    if (i > 0) program.call();
    const std::vector<float> output = program.output();
    file.write(reinterpret_cast<const char*>(output.data()),
               static_cast<std::streamsize>(output.size() * sizeof(float)));
  }
  return {{"name", "default"}, {"result", path}, {"first_call", first_call}};
}

}  // namespace

std::vector<std::byte> ArrayFile::read() const {
  std::vector<std::byte> bytes(std::filesystem::file_size(path));
  std::ifstream file(path, std::ios::binary);
  file.exceptions(std::ios::failbit | std::ios::badbit);
  file.read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes));
  return bytes;
}

double median_seconds(const std::function<void()>& call, double duration) {
  const Stopwatch warm_up;
  int calls = 0;
  for (; warm_up.seconds() < duration / 4; ++calls) call();
  const int batch = 1 + static_cast<int>(kSampleSeconds * calls / warm_up.seconds());

  std::vector<double> samples;
  for (const Stopwatch total; samples.size() < 3 || total.seconds() < duration;) {
    const Stopwatch watch;
    for (int i = 0; i < batch; ++i) call();
    samples.push_back(watch.seconds() / batch);
  }
  std::ranges::sort(samples);
  return (samples[(samples.size() - 1) / 2] + samples[samples.size() / 2]) / 2;
}

void serve(const std::function<Loaded(const Job&)>& load) {
  Loaded program;
  for (std::string line; std::getline(std::cin, line);) {
    const json request = json::parse(line);
    json reply;
    if (request.contains("load")) {
      const auto job = request.at("load").get<Job>();
      program = load(job);
      reply.push_back(first_results(program, job));
    } else {
      const auto measure = request.value("busy", false) ? least_cpu_seconds : median_seconds;
      reply = measure(program.call, request.at("seconds").get<double>());
    }
    std::cout << reply << '\n' << std::flush;
  }
}

}  // namespace bench
