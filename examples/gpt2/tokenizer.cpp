#include "tokenizer.h"

#include <fstream>
#include <memory>
#include <sstream>
#include <stdexcept>

#include <nlohmann/json.hpp>
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

namespace gpt2 {
namespace {

/// The files spell each byte as a visible character: itself if it is one in Latin-1, and otherwise
/// the next from U+0100 on. Each takes one or two bytes of UTF-8.
std::string bytes_of(const std::string& spelling) {
  static const std::string invisible = [] {
    std::string bytes;
    for (int byte = 0; byte < 256; ++byte) {
      if (byte <= ' ' || (byte >= 0x7f && byte <= 0xa0) || byte == 0xad)
        bytes += static_cast<char>(byte);
    }
    return bytes;
  }();
  std::string bytes;
  for (size_t i = 0; i < spelling.size(); ++i) {
    int code = static_cast<unsigned char>(spelling[i]);
    if (code >= 0x80) code = ((code & 0x1f) << 6) | (spelling.at(++i) & 0x3f);
    bytes += code < 256 ? static_cast<char>(code) : invisible.at(code - 256);
  }
  return bytes;
}

/// No token crosses the edge of a word.
std::vector<std::string> words_of(const std::string& text) {
  const char* word =
      R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";
  int error = 0;
  size_t error_offset = 0;
  const std::shared_ptr<pcre2_code> pattern(
      pcre2_compile(reinterpret_cast<PCRE2_SPTR>(word), PCRE2_ZERO_TERMINATED,
                    PCRE2_UTF | PCRE2_UCP, &error, &error_offset, nullptr),
      pcre2_code_free);
  const std::shared_ptr<pcre2_match_data> match(pcre2_match_data_create(1, nullptr),
                                                pcre2_match_data_free);
  std::vector<std::string> words;
  for (size_t start = 0; start < text.size(); start += words.back().size()) {
    if (pcre2_match(pattern.get(), reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), start,
                    PCRE2_ANCHORED, match.get(), nullptr) < 0)
      throw std::runtime_error("the text is not valid UTF-8");
    words.push_back(text.substr(start, pcre2_get_ovector_pointer(match.get())[1] - start));
  }
  return words;
}

}  // namespace

std::string read_file(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path.string());
  return {std::istreambuf_iterator<char>(file), {}};
}

Tokenizer::Tokenizer(const std::filesystem::path& folder) {
  const auto vocabulary = nlohmann::json::parse(read_file(folder / "vocab.json"));
  for (const auto& [spelling, token] : vocabulary.items())
    tokens_[texts_[token] = bytes_of(spelling)] = token;

  std::istringstream merges(read_file(folder / "merges.txt"));
  std::string left;
  std::string right;
  std::getline(merges, left);  // The version.
  while (merges >> left >> right)
    ranks_.emplace(std::pair(bytes_of(left), bytes_of(right)), ranks_.size());
}

std::vector<std::string> Tokenizer::merge(const std::string& word) const {
  std::vector<std::string> parts;
  for (const char byte : word) parts.emplace_back(1, byte);
  while (true) {
    auto best = parts.end();
    size_t best_rank = ranks_.size();
    for (auto part = parts.begin(); part + 1 < parts.end(); ++part) {
      const auto pair = ranks_.find({part[0], part[1]});
      if (pair == ranks_.end() || pair->second >= best_rank) continue;
      best = part;
      best_rank = pair->second;
    }
    if (best == parts.end()) return parts;
    best[0] += best[1];
    parts.erase(best + 1);
  }
}

std::vector<int64_t> Tokenizer::encode(const std::string& text) const {
  std::vector<int64_t> tokens;
  for (const std::string& word : words_of(text)) {
    for (const std::string& part : merge(word)) tokens.push_back(tokens_.at(part));
  }
  return tokens;
}

}  // namespace gpt2
