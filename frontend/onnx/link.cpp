#include "weft/frontend/onnx/link.h"

#include <algorithm>
#include <queue>
#include <ranges>
#include <unordered_map>

#include "weft/frontend/files/elements.h"
#include "weft/frontend/onnx/operators.h"
#include "weft/frontend/onnx/types.h"

namespace weft::onnx {
namespace {

using files::excerpt;

/// The attributes that hold the type of a result.
constexpr std::array kTypeAttributes{"to", "dtype", "output_dtype", "output_datatype"};

std::vector<Graph*> subgraphs(const Attributes& attributes) {
  std::vector<Graph*> graphs;
  for (const Attribute& attribute : std::views::values(attributes)) {
    if (const auto* graph = std::get_if<std::shared_ptr<Graph>>(&attribute))
      graphs.push_back(graph->get());
  }
  return graphs;
}

/// Its inputs, and what its subgraphs capture.
std::vector<std::string> names_read(const Node& node) {
  std::vector<std::string> names = node.inputs;
  std::erase(names, "");
  for (const Graph* graph : subgraphs(node.attributes)) names.append_range(graph->captures);
  return names;
}

/// Also finds the graph's captures. Nodes that are in order already stay as they are.
void sort_nodes(Graph& graph) {
  constexpr int64_t kGiven = -1;
  std::unordered_map<std::string, int64_t> sources;
  const auto define = [&](const std::string& name, int64_t source) {
    WEFT_CHECK(name.empty() || sources.emplace(name, source).second, "it defines ", excerpt(name),
               " twice");
  };
  for (const Port& input : graph.inputs) define(input.name, kGiven);
  for (const std::string& name : std::views::keys(graph.initializers)) define(name, kGiven);
  for (const auto& [position, node] : std::views::enumerate(graph.nodes)) {
    for (const std::string& name : node.outputs) define(name, position);
  }
  const auto source_of = [&](const std::string& name) {
    if (sources.contains(name)) return sources[name];
    graph.captures.insert(name);
    return kGiven;
  };
  for (const Port& output : graph.outputs) source_of(output.name);

  std::vector<std::vector<int64_t>> readers(graph.nodes.size());
  std::vector<int64_t> awaited(graph.nodes.size());
  std::priority_queue<int64_t, std::vector<int64_t>, std::greater<>> ready;
  for (const auto& [position, node] : std::views::enumerate(graph.nodes)) {
    for (const std::string& name : names_read(node)) {
      const int64_t source = source_of(name);
      if (source == kGiven) continue;
      readers[source].push_back(position);
      ++awaited[position];
    }
    if (awaited[position] == 0) ready.push(position);
  }

  std::vector<Node> sorted;
  while (!ready.empty()) {
    const int64_t position = ready.top();
    ready.pop();
    sorted.push_back(std::move(graph.nodes[position]));
    for (const int64_t reader : readers[position]) {
      if (--awaited[reader] == 0) ready.push(reader);
    }
  }
  for (const auto& [node, count] : std::views::zip(graph.nodes, awaited))
    WEFT_CHECK(count == 0, "its graph has a cycle, on which ", describe(node), " depends");
  graph.nodes = std::move(sorted);
}

/// Of a graph with its functions written out.
struct Extent {
  int64_t nodes = 0;
  int depth = 0;
};

class Linker {
 public:
  explicit Linker(Model& model) : model_(model) {}

  void link() {
    link_closed(model_.graph, model_.opset, 0);
    std::string lacking;
    const auto list = [&](const char* kind, const std::set<std::string>& names) {
      if (names.empty()) return;
      lacking +=
          concat(lacking.empty() ? "" : "; ", "unsupported ", kind, ": ",
                 std::string(std::from_range, std::views::join_with(names, std::string(", "))));
    };
    list("operators", unsupported_operators_);
    list("types", model_.unsupported_types);
    WEFT_CHECK(lacking.empty(), lacking);
  }

 private:
  static void check_limits(const Extent& extent) {
    WEFT_CHECK(extent.depth <= kDeepestNesting, "its graphs and functions nest more than ",
               kDeepestNesting, " deep");
    WEFT_CHECK(extent.nodes <= kMostNodes, "with its functions written out, it has more than ",
               kMostNodes, " nodes");
  }

  /// For a graph with none around it.
  Extent link_closed(Graph& graph, std::optional<int64_t> opset, int depth) {
    const Extent extent = link_graph(graph, opset, depth);
    // A sparse initializer defines a name, but was not read.
    WEFT_CHECK(graph.captures.empty() || !model_.unsupported_types.empty(), "nothing defines ",
               excerpt(*graph.captures.begin()));
    return extent;
  }

  Extent link_graph(Graph& graph, std::optional<int64_t> opset, int depth) {
    check_limits({.depth = depth});
    Extent extent{.nodes = std::ssize(graph.nodes)};
    const auto include = [&](const Extent& inner) {
      extent = {extent.nodes + inner.nodes, std::max(extent.depth, inner.depth + 1)};
      check_limits(extent);
    };
    for (Node& node : graph.nodes) {
      if (model_.functions.contains(node.type)) {
        include(link_call(node, depth + 1));
      } else {
        link_builtin(node, opset);
      }
      for (Graph* inner : subgraphs(node.attributes)) include(link_graph(*inner, opset, depth + 1));
    }
    sort_nodes(graph);
    return extent;
  }

  Extent link_call(Node& node, int depth) {
    Function& function = model_.functions.at(node.type);
    node.function = &function;
    WEFT_CHECK(subgraphs(node.attributes).empty() && subgraphs(function.defaults).empty(),
               "the function ", excerpt(node.type), " takes a graph, which is not supported");
    if (!function.opset) function.opset = model_.opset;
    const auto [entry, is_first] = extents_.try_emplace(&function);
    if (is_first) entry->second = link_closed(function.body, function.opset, depth);
    const std::optional<Extent> extent = entry->second;
    if (!extent) fail("the function ", excerpt(node.type), " calls itself");
    return *extent;
  }

  void link_builtin(Node& node, std::optional<int64_t> opset) {
    node.builtin = find_operator(node.type);
    if (node.builtin == nullptr) {
      unsupported_operators_.insert(excerpt(node.type));
      return;
    }
    if (!opset) fail("it names no opset, so it may be truncated");
    WEFT_CHECK(*opset >= kOldestOpset && *opset <= kNewestOpset, "its opset is ", *opset,
               ", but Weft reads ", kOldestOpset, " to ", kNewestOpset);
    for (const char* name : kTypeAttributes) {
      const auto found = node.attributes.find(name);
      const auto* code =
          found != node.attributes.end() ? std::get_if<int64_t>(&found->second) : nullptr;
      if (code != nullptr && *code != 0 && !find_dtype(*code))
        model_.unsupported_types.insert(type_name(*code));
    }
  }

  Model& model_;
  /// Empty while a function is being linked.
  std::map<const Function*, std::optional<Extent>> extents_;
  std::set<std::string> unsupported_operators_;
};

}  // namespace

void link(Model& model) { Linker(model).link(); }

}  // namespace weft::onnx
