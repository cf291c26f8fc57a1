#pragma once

#include <string_view>
#include <vector>

#include <protozero/pbf_reader.hpp>

#include "weft/runtime/check.h"

namespace weft::onnx {

/// Walks the fields of one protobuf message. Unlike the reader beneath it, this checks each field's
/// wire type, and throws only `Error`.
class Message {
 public:
  explicit Message(std::string_view bytes) : reader_(bytes.data(), bytes.size()) {}

  /// Moves to the next field, past the current one if that was not read.
  bool next() {
    return checked([&] {
      if (is_unread_) reader_.skip();
      return is_unread_ = reader_.next();
    });
  }

  template <class Field>
  Field field() const {
    return static_cast<Field>(reader_.tag());
  }

  int64_t integer() {
    return read(Wire::varint, [&] { return reader_.get_int64(); });
  }
  std::string_view bytes() {
    const auto view = read(Wire::length_delimited, [&] { return reader_.get_view(); });
    return {view.data(), view.size()};
  }
  std::string text() { return std::string(bytes()); }

  template <std::floating_point T>
  T real() {
    if constexpr (sizeof(T) == 4) return read(Wire::fixed32, [&] { return reader_.get_float(); });
    return read(Wire::fixed64, [&] { return reader_.get_double(); });
  }

  // A repeated number comes by itself, or packed with others.
  void append_integers(std::vector<int64_t>& list) {
    if (!is_packed()) return list.push_back(integer());
    read(Wire::length_delimited, [&] {
      for (const int64_t item : reader_.get_packed_int64()) list.push_back(item);
    });
  }
  template <std::floating_point T, class Item>
  void append_reals(std::vector<Item>& list) {
    if (!is_packed()) return list.push_back(real<T>());
    const std::string_view packed = bytes();
    if (packed.size() % sizeof(T) != 0) refuse();
    for (size_t offset = 0; offset < packed.size(); offset += sizeof(T)) {
      T item;
      packed.copy(reinterpret_cast<char*>(&item), sizeof item, offset);
      list.push_back(item);
    }
  }

 private:
  using Wire = protozero::pbf_wire_type;

  [[noreturn]] static void refuse() { fail("it is corrupt, or not in ONNX's format"); }

  bool is_packed() const { return reader_.wire_type() == Wire::length_delimited; }

  template <class Action>
  static std::invoke_result_t<Action> checked(Action action) {
    try {
      return action();
    } catch (const protozero::end_of_buffer_exception&) {
      fail("it is truncated, or not in ONNX's format");
    } catch (const protozero::exception&) {
      refuse();
    }
  }

  template <class Action>
  std::invoke_result_t<Action> read(Wire expected, Action action) {
    if (reader_.wire_type() != expected) refuse();
    is_unread_ = false;
    return checked(action);
  }

  protozero::pbf_reader reader_;
  bool is_unread_ = false;
};

}  // namespace weft::onnx
