// The workers' end of the protocol in ../README.md, shared by Weft's worker and LibTorch's.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace bench {

using Sizes = std::vector<int64_t>;

// A row-major array stored as raw bytes.
struct ArrayFile {
  std::string path;
  std::string dtype;
  Sizes shape;

  std::vector<std::byte> read() const;
};

// The fields of ../job.py that a C++ worker needs.
struct Job {
  std::string program;
  Sizes sizes;
  std::vector<ArrayFile> inputs;
  std::vector<ArrayFile> weights;
  std::map<std::string, double> options;
  std::string device = "cpu";
  std::string dtype = "float32";
  int calls = 1;
  std::string folder;
};

// A program with its data in place.
struct Loaded {
  std::function<void()> call;                  // returns once the output is in memory
  std::function<std::vector<float>()> output;  // a copy of the latest call's
};

// Warms up for a quarter of `duration`, then samples for `duration`.
double median_seconds(const std::function<void()>& call, double duration);

// Answers requests until standard input ends.
void serve(const std::function<Loaded(const Job&)>& load);

}  // namespace bench
