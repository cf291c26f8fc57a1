#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace gpt2 {

/// GPT-2's byte-pair encoding, from the vocab.json and merges.txt in a model's folder.
class Tokenizer {
 public:
  explicit Tokenizer(const std::filesystem::path& folder);

  std::vector<int64_t> encode(const std::string& text) const;
  /// Bytes of UTF-8. A character may be spread over several tokens.
  const std::string& decode(int64_t token) const { return texts_.at(token); }

 private:
  std::vector<std::string> merge(const std::string& word) const;

  std::map<std::string, int64_t> tokens_;
  std::map<int64_t, std::string> texts_;
  /// The pairs that merge, the lowest rank first.
  std::map<std::pair<std::string, std::string>, size_t> ranks_;
};

/// Throws if the file cannot be read.
std::string read_file(const std::filesystem::path& path);

}  // namespace gpt2
