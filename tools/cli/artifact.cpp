#include "artifact.h"

#include <dlfcn.h>

#include <algorithm>
#include <ranges>

#include <nlohmann/json.hpp>
#include <weft/frontend/ops/creation.h>
#include <weft/runtime/threads.h>

#include "staging.h"

namespace weft::cli {
namespace {

namespace fs = std::filesystem;

struct Signature {
  std::string entry;
  std::vector<std::string> inputs, outputs;
  /// For each named dimension in the header's order, the input and the axis where it first appears.
  std::vector<std::pair<size_t, int64_t>> dimensions;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Signature, entry, inputs, outputs, dimensions)

/// Ends the file, after the signature. That is CBOR, which unlike JSON takes any bytes as a name.
struct Trailer {
  int64_t signature_bytes = 0;
  std::array<char, 8> mark{'w', 'e', 'f', 't', 's', 'i', 'g', '1'};
};

/// The header's last declaration is the library's one function.
std::string entry_declared_in(const std::string& header) {
  const size_t end = header.rfind("(void)");
  const size_t start = header.rfind(' ', end) + 1;
  return header.substr(start, end - start);
}

std::string encode(const Signature& signature) {
  std::string bytes;
  nlohmann::json::to_cbor(signature, bytes);
  const Trailer trailer{std::ssize(bytes)};
  return bytes.append(reinterpret_cast<const char*>(&trailer), sizeof trailer);
}

Signature read_signature(const fs::path& path) {
  constexpr int64_t kTrailerBytes = sizeof(Trailer);
  std::ifstream file(path, std::ios::binary);
  Trailer trailer;
  file.seekg(-kTrailerBytes, std::ios::end).read(reinterpret_cast<char*>(&trailer), kTrailerBytes);
  WEFT_CHECK(
      file && trailer.mark == Trailer().mark && trailer.signature_bytes >= 0 &&
          file.seekg(-kTrailerBytes - trailer.signature_bytes, std::ios::end),
      path,
      " holds no names for its tensors: it is truncated or stripped, or not from `weft compile`");
  return nlohmann::json::from_cbor(file, /*strict=*/false);
}

IntList shape_of(const weft_tensor& tensor) { return std::span(tensor.shape, tensor.rank); }

}  // namespace

void save_artifact(const CompiledModel& compiled, const std::vector<InputSpec>& inputs,
                   const std::vector<std::string>& outputs, const fs::path& path) {
  const Staging staging(path.parent_path());
  const fs::path library = path.filename();
  const fs::path header = path.filename().replace_extension(".h");
  compiled.save(staging / library);

  Signature signature{entry_declared_in(read_text(staging / header)), {}, outputs, {}};
  std::vector<SymInt> seen;
  for (const InputSpec& input : inputs) {
    for (const auto& [axis, size] : std::views::enumerate(input.shape)) {
      if (size.is_constant() || std::ranges::contains(seen, size)) continue;
      seen.push_back(size);
      signature.dimensions.emplace_back(signature.inputs.size(), axis);
    }
    signature.inputs.push_back(input.name);
  }
  staging.append(library, encode(signature));
  staging.publish(header);
  staging.publish(library);
}

bool is_artifact(const fs::path& path) {
  std::string start(4, '\0');
  return fs::is_regular_file(path) && std::ifstream(path).read(start.data(), 4) &&
         start == "\177ELF";
}

ArtifactCall::ArtifactCall(const fs::path& path, const TensorMap& inputs) {
  const Signature signature = read_signature(path);
  output_names_ = signature.outputs;
  input_memory_ = detail::in_order(inputs, signature.inputs);
  for (const Tensor& input : input_memory_) {
    inputs_.push_back({input.data_ptr(),
                       static_cast<weft_dtype>(input.dtype()),
                       static_cast<int32_t>(input.dim()),
                       {}});
    std::ranges::copy(input.sizes(), inputs_.back().shape);
  }

  void* library = dlopen(fs::absolute(path).c_str(), RTLD_NOW);
  WEFT_CHECK(library != nullptr, "cannot load ", dlerror());  // NOLINT(concurrency-mt-unsafe)
  library_.reset(library, dlclose);
  void* entry = dlsym(library, signature.entry.c_str());
  WEFT_CHECK(entry != nullptr, path, " does not export ", signature.entry);
  model_ = reinterpret_cast<const weft_model* (*)()>(entry)();
  WEFT_CHECK(model_->abi_version == WEFT_ABI_VERSION, path, " has version ", model_->abi_version,
             " of the ABI, not ", +WEFT_ABI_VERSION);

  std::vector<int64_t> max_sizes;
  for (const auto& [position, axis] : signature.dimensions) {
    const Tensor& input = input_memory_.at(position);
    max_sizes.push_back(axis < input.dim() ? input.size(axis) : 1);  // The library checks the rank.
  }
  const weft_options options{static_cast<int32_t>(get_num_threads()), max_sizes.data()};
  weft_context* context = nullptr;
  check(model_->create(&options, &context));
  context_.reset(context, model_->destroy);

  bounds_.resize(output_names_.size());
  check(model_->describe_outputs(context, inputs_.data(), bounds_.data()));
  for (weft_tensor& output : bounds_)
    output.data =
        output_memory_.emplace_back(empty(shape_of(output), static_cast<DType>(output.dtype)))
            .data_ptr();
}

void ArtifactCall::run() {
  outputs_ = bounds_;
  check(model_->run(context_.get(), inputs_.data(), outputs_.data()));
}

TensorMap ArtifactCall::outputs() const {
  TensorMap named;
  for (const auto& [name, memory, output] :
       std::views::zip(output_names_, output_memory_, outputs_)) {
    const IntList shape = shape_of(output);
    named[name] = memory.flatten().narrow(0, 0, element_count(shape).constant()).view(shape);
  }
  return named;
}

void ArtifactCall::check(weft_status status) const {
  WEFT_CHECK(status == WEFT_OK, model_->error(context_.get()));
}

}  // namespace weft::cli
