#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "weft/frontend/value.h"

/// What an ONNX file holds, as far as Weft needs it.
namespace weft::onnx {

inline constexpr int64_t kOldestOpset = 7;
inline constexpr int64_t kNewestOpset = 29;
/// Of subgraphs and calls of functions, one within another.
inline constexpr int kDeepestNesting = 32;
/// With each call of a function, and each step of an unrolled loop, written out.
inline constexpr int64_t kMostNodes = 1'000'000;

struct Function;
struct Graph;
struct Operator;

/// Inside a function, stands for an attribute of the call.
struct Reference {
  std::string name;
};

using Attribute = std::variant<std::monostate, int64_t, double, std::string, std::vector<int64_t>,
                               std::vector<double>, std::vector<std::string>, detail::Value,
                               std::shared_ptr<Graph>, Reference>;
using Attributes = std::map<std::string, Attribute, std::less<>>;

struct Node {
  std::string name{};
  /// Such as "Add", or "com.example.Add" from another domain.
  std::string type{};
  /// An empty name stands for one that is left out.
  std::vector<std::string> inputs{}, outputs{};
  Attributes attributes{};

  // `link` sets one of these.
  const Operator* builtin = nullptr;
  const Function* function = nullptr;
};

struct Dimension {
  std::optional<int64_t> size;
  std::string name;
};

struct Port {
  std::string name;
  std::optional<DType> dtype{};
  std::optional<std::vector<Dimension>> shape{};
};

struct Graph {
  std::vector<Port> inputs, outputs;
  std::map<std::string, detail::Value> initializers;
  std::vector<Node> nodes;
  /// What it reads from the graphs around it. `link` sets this.
  std::set<std::string> captures;
};

struct Function {
  Graph body;
  Attributes defaults;
  std::optional<int64_t> opset;
};

struct Model {
  Graph graph;
  /// By the `type` of the nodes that call them.
  std::map<std::string, Function> functions;
  /// Of the standard operators.
  std::optional<int64_t> opset;
  /// The program that wrote it.
  std::string producer;
  /// The types in it that Weft lacks.
  std::set<std::string> unsupported_types;
};

}  // namespace weft::onnx
