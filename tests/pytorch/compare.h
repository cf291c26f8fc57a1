#pragma once

#include <functional>
#include <optional>
#include <string>
#include <tuple>
#include <variant>
#include <vector>

#include <boost/callable_traits/args.hpp>
#include <nlohmann/json_fwd.hpp>
#include <weft/weft.h>

/// Compares ops with the calls that record.py has run through PyTorch.
namespace weft::test {

using Operand = TensorOrScalar;

/// The arguments of a recorded call, which are read in order as whatever types the op takes.
class Arguments {
 public:
  explicit Arguments(const nlohmann::json& recorded) : recorded_(recorded) {}

  template <class T>
  T next() {
    T value = placeholder<T>();
    read(value);
    return value;
  }

  /// One for each tensor read so far.
  const std::vector<Tensor>& leaves() const { return leaves_; }

 private:
  template <class T>
  static T placeholder() {
    if constexpr (std::is_same_v<T, Scalar>) {
      return 0;
    } else {
      return {};
    }
  }

  template <class T>
    requires std::is_arithmetic_v<T>
  void read(T& number) {
    number = next<Scalar>().to<T>();
  }
  template <class T>
  void read(std::optional<T>& value) {
    if (!skip_null()) value = next<T>();
  }
  void read(Scalar& number);
  void read(Tensor& tensor);
  void read(Operand& operand);
  void read(IntList& list);
  void read(Shape& shape);
  void read(std::vector<Scalar>& numbers);
  void read(std::vector<Tensor>& tensors);
  void read(std::string_view& text);
  void read(DType& dtype);
  void read(TensorOptions& options);
  void read(nn::Reduction& reduction);

  bool skip_null();
  const nlohmann::json& take();
  Tensor make_input(const nlohmann::json& spec);

  const nlohmann::json& recorded_;
  size_t position_ = 0;
  std::vector<Tensor> leaves_;
};

/// Checks the dtype, shape, values and gradients of each call recorded under `name`, or that it is
/// an error.
void compare_calls(const std::string& name, const std::function<Tensor(Arguments&)>& call);

/// The same for a function, a method or a lambda, whose parameters say how to read the arguments.
template <class Function>
void compare(const std::string& name, Function function) {
  compare_calls(name, [&](Arguments& arguments) {
    return [&]<class... Types>(std::tuple<Types...>*) -> Tensor {
      auto result = std::apply(
          function, std::tuple<std::decay_t<Types>...>{arguments.next<std::decay_t<Types>>()...});
      if constexpr (std::is_same_v<decltype(result), bool>) {
        return tensor(result);
      } else {
        return result;
      }
    }(static_cast<boost::callable_traits::args_t<Function>*>(nullptr));
  });
}

std::vector<std::string> recorded_ops();

}  // namespace weft::test
