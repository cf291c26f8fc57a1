// One function for each message. Each starts with the numbers of the fields that it reads.

#include "weft/frontend/onnx/parse.h"

#include "weft/frontend/files/disk.h"
#include "weft/frontend/files/elements.h"
#include "weft/frontend/onnx/message.h"
#include "weft/frontend/onnx/tensor_reader.h"
#include "weft/frontend/onnx/types.h"

namespace weft::onnx {
namespace {

using files::excerpt;

/// Protobuf's own limit.
constexpr int64_t kLargestFile = INT32_MAX;

bool is_standard(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

/// What identifies an operator or a function.
struct Callee {
  std::string domain, name, overload;

  std::string type() const {
    return (is_standard(domain) ? "" : domain + '.') + name +
           (overload.empty() ? "" : ':' + overload);
  }
};

/// Sets `opset` if this import is of the standard operators.
void parse_import(std::string_view bytes, std::optional<int64_t>& opset) {
  enum class Field { kDomain = 1, kVersion = 2 };
  std::string domain;
  int64_t version = 0;
  for (Message message(bytes); message.next();) {
    switch (message.field<Field>()) {
      case Field::kDomain:
        domain = message.text();
        break;
      case Field::kVersion:
        version = message.integer();
        break;
    }
  }
  if (is_standard(domain)) opset = version;
}

Dimension parse_dimension(std::string_view bytes) {
  enum class Field { kSize = 1, kName = 2 };
  Dimension dimension;
  for (Message message(bytes); message.next();) {
    switch (message.field<Field>()) {
      case Field::kSize:
        dimension.size = message.integer();
        break;
      case Field::kName:
        dimension.name = message.text();
        break;
    }
  }
  // Some exporters write -1 for a size that is open.
  if (dimension.size.value_or(0) < 0) dimension.size.reset();
  return dimension;
}

std::vector<Dimension> parse_shape(std::string_view bytes) {
  enum class Field { kDimension = 1 };
  std::vector<Dimension> shape;
  for (Message message(bytes); message.next();) {
    if (message.field<Field>() == Field::kDimension)
      shape.push_back(parse_dimension(message.bytes()));
  }
  return shape;
}

/// `depth` counts the graphs around the one being parsed.
class Parser {
 public:
  explicit Parser(const std::filesystem::path& path) : tensors_(path) {}

  Model parse(std::string_view bytes) && {
    enum class Field { kProducer = 2, kGraph = 7, kImport = 8, kFunction = 25 };
    for (Message message(bytes); message.next();) {
      switch (message.field<Field>()) {
        case Field::kProducer:
          model_.producer = message.bytes();
          break;
        case Field::kGraph:
          model_.graph = parse_graph(message.bytes(), 0);
          break;
        case Field::kImport:
          parse_import(message.bytes(), model_.opset);
          break;
        case Field::kFunction:
          parse_function(message.bytes());
          break;
      }
    }
    WEFT_CHECK(!model_.graph.outputs.empty(), "it holds no graph with an output");
    return std::move(model_);
  }

 private:
  void parse_function(std::string_view bytes) {
    enum class Field {
      kName = 1,
      kInput = 4,
      kOutput = 5,
      kNode = 7,
      kImport = 9,
      kDomain = 10,
      kDefault = 11,
      kOverload = 13
    };
    Callee callee;
    Function function;
    for (Message message(bytes); message.next();) {
      switch (message.field<Field>()) {
        case Field::kName:
          callee.name = message.text();
          break;
        case Field::kInput:
          function.body.inputs.push_back({message.text()});
          break;
        case Field::kOutput:
          function.body.outputs.push_back({message.text()});
          break;
        case Field::kNode:
          function.body.nodes.push_back(parse_node(message.bytes(), 1));
          break;
        case Field::kImport:
          parse_import(message.bytes(), function.opset);
          break;
        case Field::kDomain:
          callee.domain = message.text();
          break;
        case Field::kDefault:
          function.defaults.insert(parse_attribute(message.bytes(), 1));
          break;
        case Field::kOverload:
          callee.overload = message.text();
          break;
      }
    }
    const bool is_new = model_.functions.emplace(callee.type(), std::move(function)).second;
    WEFT_CHECK(is_new, "it defines the function ", excerpt(callee.type()), " twice");
  }

  Graph parse_graph(std::string_view bytes, int depth) {
    enum class Field { kNode = 1, kInitializer = 5, kInput = 11, kOutput = 12, kSparse = 15 };
    WEFT_CHECK(depth <= kDeepestNesting, "its graphs nest more than ", kDeepestNesting, " deep");
    Graph graph;
    for (Message message(bytes); message.next();) {
      switch (message.field<Field>()) {
        case Field::kNode:
          graph.nodes.push_back(parse_node(message.bytes(), depth));
          break;
        case Field::kInitializer:
          graph.initializers.insert(parse_tensor(message.bytes()));
          break;
        case Field::kInput:
          graph.inputs.push_back(parse_port(message.bytes(), depth));
          break;
        case Field::kOutput:
          graph.outputs.push_back(parse_port(message.bytes(), depth));
          break;
        case Field::kSparse:
          model_.unsupported_types.insert("sparse tensor");
          break;
      }
    }
    // Older files list their weights among the inputs too.
    std::erase_if(graph.inputs,
                  [&](const Port& input) { return graph.initializers.contains(input.name); });
    return graph;
  }

  Node parse_node(std::string_view bytes, int depth) {
    enum class Field {
      kInput = 1,
      kOutput = 2,
      kName = 3,
      kOperator = 4,
      kAttribute = 5,
      kDomain = 7,
      kOverload = 8
    };
    WEFT_CHECK(++nodes_ <= kMostNodes, "it has more than ", kMostNodes, " nodes");
    Callee callee;
    Node node;
    for (Message message(bytes); message.next();) {
      switch (message.field<Field>()) {
        case Field::kInput:
          node.inputs.push_back(message.text());
          break;
        case Field::kOutput:
          node.outputs.push_back(message.text());
          break;
        case Field::kName:
          node.name = message.text();
          break;
        case Field::kOperator:
          callee.name = message.text();
          break;
        case Field::kAttribute:
          node.attributes.insert(parse_attribute(message.bytes(), depth));
          break;
        case Field::kDomain:
          callee.domain = message.text();
          break;
        case Field::kOverload:
          callee.overload = message.text();
          break;
      }
    }
    node.type = callee.type();
    return node;
  }

  std::pair<std::string, Attribute> parse_attribute(std::string_view bytes, int depth) {
    enum class Field {
      kName = 1,
      kReal = 2,
      kInteger = 3,
      kText = 4,
      kTensor = 5,
      kGraph = 6,
      kReals = 7,
      kIntegers = 8,
      kTexts = 9,
      kReference = 21,
      kSparse = 22
    };
    std::string name;
    std::string reference;
    Attribute value;
    const auto list_of = [&]<class T>(const T&) -> std::vector<T>& {
      auto* list = std::get_if<std::vector<T>>(&value);
      return list != nullptr ? *list : value.emplace<std::vector<T>>();
    };
    for (Message message(bytes); message.next();) {
      switch (message.field<Field>()) {
        case Field::kName:
          name = message.text();
          break;
        case Field::kReal:
          value = double{message.real<float>()};
          break;
        case Field::kInteger:
          value = message.integer();
          break;
        case Field::kText:
          value = message.text();
          break;
        case Field::kTensor:
          value = parse_tensor(message.bytes()).second;
          break;
        case Field::kGraph:
          value = std::make_shared<Graph>(parse_graph(message.bytes(), depth + 1));
          break;
        case Field::kReals:
          message.append_reals<float>(list_of(double()));
          break;
        case Field::kIntegers:
          message.append_integers(list_of(int64_t()));
          break;
        case Field::kTexts:
          list_of(std::string()).push_back(message.text());
          break;
        case Field::kReference:
          reference = message.text();
          break;
        case Field::kSparse:
          model_.unsupported_types.insert("sparse tensor");
          break;
      }
    }
    return {name, reference.empty() ? std::move(value) : Reference{reference}};
  }

  std::pair<std::string, detail::Value> parse_tensor(std::string_view bytes) {
    const auto [name, type, value] = tensors_.read(bytes);
    if (value.node == nullptr) model_.unsupported_types.insert(type_name(type));
    return {name, value};
  }

  Port parse_port(std::string_view bytes, int depth) {
    enum class Field { kName = 1, kType = 2 };
    Port port;
    for (Message message(bytes); message.next();) {
      switch (message.field<Field>()) {
        case Field::kName:
          port.name = message.text();
          break;
        // What passes through a subgraph has the type that it is given.
        case Field::kType:
          if (depth == 0) parse_type(message.bytes(), port);
          break;
      }
    }
    return port;
  }

  void parse_type(std::string_view bytes, Port& port) {
    enum class Field {
      kTensor = 1,
      kSequence = 4,
      kMap = 5,
      kOpaque = 7,
      kSparse = 8,
      kOptional = 9
    };
    std::set<std::string>& unsupported = model_.unsupported_types;
    for (Message message(bytes); message.next();) {
      switch (message.field<Field>()) {
        case Field::kTensor:
          parse_tensor_type(message.bytes(), port);
          break;
        case Field::kSequence:
          unsupported.insert("sequence (as an input or output)");
          break;
        case Field::kMap:
          unsupported.insert("map");
          break;
        case Field::kOpaque:
          unsupported.insert("opaque");
          break;
        case Field::kSparse:
          unsupported.insert("sparse tensor");
          break;
        case Field::kOptional:
          unsupported.insert("optional (as an input or output)");
          break;
      }
    }
  }

  void parse_tensor_type(std::string_view bytes, Port& port) {
    enum class Field { kElement = 1, kShape = 2 };
    int64_t element = 0;
    for (Message message(bytes); message.next();) {
      switch (message.field<Field>()) {
        case Field::kElement:
          element = message.integer();
          break;
        case Field::kShape:
          port.shape = parse_shape(message.bytes());
          break;
      }
    }
    port.dtype = find_dtype(element);
    if (!port.dtype && element != 0) model_.unsupported_types.insert(type_name(element));
  }

  TensorReader tensors_;
  Model model_;
  int64_t nodes_ = 0;
};

}  // namespace

Model parse_model(const std::filesystem::path& path) {
  const BufferRef file = files::read_or_map(path);
  const std::string_view bytes = files::text_of(*file);
  WEFT_CHECK(!bytes.starts_with("version https://git-lfs"),
             "it is a Git LFS pointer; fetch the file with `git lfs pull`");
  WEFT_CHECK(file->size() <= kLargestFile,
             "it is larger than 2 GiB; such a model keeps its weights as external data");
  return Parser(path).parse(bytes);
}

}  // namespace weft::onnx
