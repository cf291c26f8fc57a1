#pragma once

#include <memory>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <vector>

#include <boost/hana/for_each.hpp>
#include <boost/hana/tuple.hpp>

#include "weft/frontend/tensor.h"

/// Names the members of a module that are parameters (tensors), `nn::Buffer`s or modules. Each may
/// also be optional, behind a smart pointer, or in a sequence or a map with string keys.
#define WEFT_MEMBERS(...) \
  auto weft_members() { return ::weft::nn::detail::Members(#__VA_ARGS__, __VA_ARGS__); }

namespace weft::nn {

class ModuleBase;

/// A tensor that moves with its module but is not trained, such as a running mean. Unless it is
/// persistent, the `state_dict` leaves it out.
class Buffer : public Tensor {
 public:
  Buffer() = default;
  Buffer(const Tensor& tensor, bool persistent = true)  // NOLINT(google-explicit-constructor)
      : Tensor(tensor), is_persistent_(persistent) {}
  Buffer& operator=(const Tensor& tensor) {
    Tensor::operator=(tensor);
    return *this;
  }

  bool is_persistent() const { return is_persistent_; }

 private:
  bool is_persistent_ = true;
};

namespace detail {

enum class Role : uint8_t { kParameter, kBuffer, kTransientBuffer, kModule };

inline Role buffer_role(bool persistent) {
  return persistent ? Role::kBuffer : Role::kTransientBuffer;
}

struct Member {
  std::string name;
  Role role;
  Tensor* tensor = nullptr;
  ModuleBase* module = nullptr;
  /// Whether a copy of the owner has this very member too.
  bool is_shared = false;
};

template <class... Types>
struct Members {
  explicit Members(std::string_view names, Types&... members)
      : names(names), pointers(&members...) {}
  std::string_view names;  ///< Separated by commas.
  boost::hana::tuple<Types*...> pointers;
};

/// Flattens what `WEFT_MEMBERS` names.
class MemberList : public std::vector<Member> {
 public:
  template <class... Types>
  void add_all(Members<Types...> members) {
    boost::hana::for_each(members.pointers,
                          [&](auto* member) { this->add(take_name(members.names), *member); });
  }

  void add(const std::string& name, Tensor& parameter);
  void add(const std::string& name, Buffer& buffer);
  void add(const std::string& name, ModuleBase& child);

  template <class T>
  void add(const std::string& name, std::optional<T>& member) {
    if (member) add(name, *member);
  }
  template <class T>
  void add(const std::string& name, std::unique_ptr<T>& member) {
    if (member) add(name, *member);
  }
  template <class T>
  void add(const std::string& name, std::shared_ptr<T>& member) {
    const size_t first = size();
    if (member) add(name, *member);
    for (size_t i = first; i < size(); ++i) (*this)[i].is_shared = true;
  }

  template <std::ranges::range Container>
    requires(!std::derived_from<Container, ModuleBase>)
  void add(const std::string& name, Container& members) {
    for (int position = 0; auto& member : members) {
      if constexpr (requires { member.first + name; }) {
        add(name + "." + member.first, member.second);
      } else {
        add(name + "." + std::to_string(position++), member);
      }
    }
  }

 private:
  /// Removes the first name from a list that is separated by commas.
  static std::string take_name(std::string_view& names);
};

}  // namespace detail
}  // namespace weft::nn
