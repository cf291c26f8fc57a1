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
  explicit Arguments(const nlohmann::json& recorded) : recorded_(&recorded) {}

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
  template <class T>
  void read(std::vector<T>& values) {
    read_list([&] { values.push_back(next<T>()); });
  }
  void read(Scalar& number);
  void read(Tensor& tensor);
  void read(Operand& operand);
  void read(std::vector<TensorIndex>& items);
  void read(IntList& list);
  void read(SymInt& size) { size = next<int64_t>(); }
  void read(Shape& shape);
  void read(std::string_view& text);
  void read(DType& dtype);
  void read(TensorOptions& options);
  void read(nn::Reduction& reduction);

  void read_list(const std::function<void()>& read_element);
  bool skip_null();
  const nlohmann::json& take();
  Tensor make_input(const nlohmann::json& spec);

  const nlohmann::json* recorded_;
  size_t position_ = 0;
  std::vector<Tensor> leaves_;
};

using Results = std::vector<Tensor>;

inline Results results_of(Results tensors) { return tensors; }
inline Results results_of(const Tensor& result) { return {result}; }
inline Results results_of(Scalar number) { return {tensor(number)}; }
template <class... Parts>
Results results_of(const std::tuple<Parts...>& parts) {
  return std::apply([](const auto&... part) { return Results{part...}; }, parts);
}

/// Checks the dtypes, shapes, values and gradients of each call recorded under `name`, or that it
/// is an error.
void compare_calls(const std::string& name, const std::function<Results(Arguments&)>& call);

/// The same for a function, a method or a lambda, whose parameters say how to read the arguments.
template <class Function>
void compare(const std::string& name, Function function) {
  compare_calls(name, [&](Arguments& arguments) {
    return [&]<class... Types>(std::tuple<Types...>*) {
      return results_of(std::apply(
          function, std::tuple<std::decay_t<Types>...>{arguments.next<std::decay_t<Types>>()...}));
    }(static_cast<boost::callable_traits::args_t<Function>*>(nullptr));
  });
}

/// The names of the table's rows.
std::vector<std::string>& tested_ops();

}  // namespace weft::test
