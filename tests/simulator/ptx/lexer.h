#pragma once

#include <string_view>

namespace weft::simulator {

/// Splits PTX into words, `.directives`, numbers, strings and single punctuation marks.
class Lexer {
 public:
  explicit Lexer(std::string_view text) : rest_(text) { take(); }

  /// The next token, which is empty at the end.
  std::string_view peek() const { return token_; }
  int line() const { return line_; }

  std::string_view take();
  bool accept(std::string_view token);
  void expect(std::string_view token);
  void skip_line();
  [[noreturn]] void unexpected(std::string_view wanted) const;

 private:
  void skip_blanks();
  size_t token_length() const;

  std::string_view rest_;
  std::string_view token_;
  int line_ = 1;
};

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

inline bool is_word_character(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$' ||
         c == '%';
}

}  // namespace weft::simulator
