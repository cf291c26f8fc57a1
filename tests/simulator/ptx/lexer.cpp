#include "simulator/ptx/lexer.h"

#include <algorithm>
#include <utility>

#include "simulator/failure.h"

namespace weft::simulator {

std::string_view Lexer::take() {
  skip_blanks();
  const std::string_view next = rest_.substr(0, token_length());
  rest_.remove_prefix(next.size());
  return std::exchange(token_, next);
}

bool Lexer::accept(std::string_view token) {
  if (token_ != token) return false;
  take();
  return true;
}

void Lexer::expect(std::string_view token) {
  if (!accept(token)) unexpected(concat("'", token, "'"));
}

void Lexer::skip_line() {
  for (const int line = line_; line_ == line && !token_.empty();) take();
}

void Lexer::unexpected(std::string_view wanted) const {
  fail(kInvalidPtx, "line ", line_, ": expected ", wanted, ", but found '", token_, "'");
}

void Lexer::skip_blanks() {
  while (!rest_.empty()) {
    size_t length = 1;
    if (rest_.starts_with("//")) {
      length = std::min(rest_.find('\n'), rest_.size());
    } else if (rest_.starts_with("/*")) {
      require(rest_.find("*/", 2) != std::string_view::npos, kInvalidPtx, "line ", line_,
              ": a comment never ends");
      length = rest_.find("*/", 2) + 2;
    } else if (!std::string_view(" \t\r\n").contains(rest_[0])) {
      return;
    }
    line_ += std::ranges::count(rest_.substr(0, length), '\n');
    rest_.remove_prefix(length);
  }
}

size_t Lexer::token_length() const {
  if (rest_.empty()) return 0;
  const char first = rest_[0];
  if (first == '"') return std::min(rest_.find('"', 1), rest_.size()) + 1;
  if (first != '.' && !is_word_character(first)) return 1;
  size_t length = 1;
  while (length < rest_.size()) {
    if (is_word_character(rest_[length]) || (is_digit(first) && rest_[length] == '.'))
      ++length;
    else if (rest_.substr(length).starts_with("::"))
      length += 2;
    else
      break;
  }
  return length;
}

}  // namespace weft::simulator
