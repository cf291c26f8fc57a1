#include "weft/runtime/loader/model.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <ranges>

#include "weft/runtime/check.h"
#include "weft/runtime/loader/elf_file.h"

namespace weft::runtime {
namespace {

constexpr std::align_val_t kAlignment{64};
constexpr int64_t kElementBytes[] = {1, 1, 1, 2, 4, 8, 2, 2, 4, 8};

const weft_model* find_model(void* library, uint64_t entry_point) {
  link_map* object = nullptr;
  dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&object));
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  void* function = reinterpret_cast<void*>(object->l_addr + entry_point);
  Dl_info symbol{};
  const bool is_model = dladdr(function, &symbol) != 0 && symbol.dli_saddr == function &&
                        std::string_view(symbol.dli_sname).ends_with("_model");
  return is_model ? reinterpret_cast<const weft_model* (*)()>(function)() : nullptr;
}

/// `dlopen` takes a name that it has seen for the same library, even if the file has been replaced.
/// So the name spells out the file's inode, in steps that lead nowhere.
std::string unique_spelling(const std::string& path) {
  const std::filesystem::path file = std::filesystem::canonical(path);
  struct stat about{};
  stat(file.c_str(), &about);
  std::string name;
  for (ino_t rest = about.st_ino; rest != 0; rest /= 2) name += rest % 2 == 0 ? "/." : "//.";
  return name + file.string();
}

}  // namespace

View::View(const void* data, weft_dtype dtype, const Sizes& shape, Sizes strides)
    : tensor_{const_cast<void*>(data), dtype, static_cast<int32_t>(shape.size()), {}},
      strides_(std::move(strides)) {
  WEFT_CHECK(shape.size() <= WEFT_MAX_RANK, "a tensor has ", shape.size(),
             " dimensions, and the limit is ", int{WEFT_MAX_RANK});
  WEFT_CHECK(strides_.empty() || strides_.size() == shape.size(), "a tensor has ", shape.size(),
             " sizes but ", strides_.size(), " strides");
  std::ranges::copy(shape, tensor_.shape);
}

Model::Model(const std::string& path, Options options) : options_(std::move(options)) {
  const uint64_t entry_point = read_entry_point(path);
  void* library = dlopen(unique_spelling(path).c_str(), RTLD_NOW | RTLD_LOCAL);
  WEFT_CHECK(library != nullptr, dlerror());  // NOLINT(concurrency-mt-unsafe)
  library_ = {library, dlclose};
  abi_ = find_model(library, entry_point);
  WEFT_CHECK(abi_ != nullptr && abi_->abi_version >= WEFT_ABI_VERSION, "'", path,
             "' is not a compiled model that describes itself");

  const std::span names(abi_->description->dim_names, abi_->description->dim_count);
  std::vector<int64_t> max_sizes(names.size(), 1);
  for (const auto& [name, size] : options_.max_sizes) {
    const auto found = std::ranges::find(names, name);
    WEFT_CHECK(found != names.end(), "'", path, "' has no dimension '", name, "'");
    max_sizes[found - names.begin()] = size;
  }
  prepare(std::move(max_sizes), nullptr);
}

Model::Model(const Model& other)
    : library_(other.library_), abi_(other.abi_), options_(other.options_) {
  prepare(other.max_sizes_, other.context());
}

void Model::prepare(std::vector<int64_t> max_sizes, const weft_context* source) {
  const weft_options options{options_.threads, max_sizes.data()};
  weft_context* made = nullptr;
  WEFT_CHECK(abi_->create(&options, &made) == WEFT_OK, abi_->error(nullptr));
  std::shared_ptr<weft_context> context(
      made, [library = library_, abi = abi_](weft_context* own) { abi->destroy(own); });
  WEFT_CHECK(source == nullptr || abi_->copy_state(made, source) == WEFT_OK, abi_->error(made));
  context_ = std::move(context);
  max_sizes_ = std::move(max_sizes);
}

void Model::check(weft_status status) const {
  WEFT_CHECK(status == WEFT_OK, abi_->error(context()));
}

std::vector<std::string> Model::input_names() const {
  const weft_entry& entry = abi_->description->entries[0];
  return {std::from_range,
          std::span(entry.inputs, entry.input_count) | std::views::transform(&weft_input::name)};
}

std::vector<std::string> Model::output_names() const {
  const weft_entry& entry = abi_->description->entries[0];
  return {entry.output_names, entry.output_names + entry.output_count};
}

void Model::reset_state() { check(abi_->reset_state(context())); }

void Model::grow_to_fit(const weft_entry& entry, const std::vector<View>& inputs) {
  std::vector<int64_t> needed = max_sizes_;
  for (const auto& [declared, input] :
       std::views::zip(std::span(entry.inputs, entry.input_count), inputs)) {
    for (const auto [code, size] :
         std::views::zip(std::span(declared.shape, declared.rank), input.shape())) {
      if (code >= 0 || code == INT64_MIN) continue;
      const int64_t dim = -1 - code;
      // Some room to spare keeps a sequence that grows from making a context for each step.
      if (size > needed[dim] && !options_.max_sizes.contains(abi_->description->dim_names[dim]))
        needed[dim] = std::max(size, max_sizes_[dim] + (max_sizes_[dim] / 4));
    }
  }
  if (needed != max_sizes_) prepare(std::move(needed), context());
}

std::vector<Array> Model::call(std::string_view entry, const std::vector<View>& inputs) {
  const std::span entries(abi_->description->entries, abi_->description->entry_count);
  const auto found = std::ranges::find(entries, entry, &weft_entry::name);
  WEFT_CHECK(found != entries.end(), "the model has no entry point '", entry, "'");
  return call(static_cast<int32_t>(found - entries.begin()), inputs);
}

std::vector<Array> Model::call(int32_t entry, const std::vector<View>& inputs) {
  const weft_entry& about = abi_->description->entries[entry];
  WEFT_CHECK(std::ssize(inputs) == about.input_count, "'", about.name, "' takes ",
             about.input_count, " tensors, not ", inputs.size());
  grow_to_fit(about, inputs);
  std::vector<weft_tensor> given;
  std::vector<const int64_t*> strides;
  for (const View& input : inputs) {
    given.push_back(input.tensor_);
    strides.push_back(input.strides_.empty() ? nullptr : input.strides_.data());
  }
  strides.resize(about.input_count + about.output_count);

  std::vector<weft_tensor> outputs(about.output_count);
  check(abi_->describe_entry(context(), entry, given.data(), outputs.data()));
  std::vector<Array> results;
  for (weft_tensor& output : outputs) {
    const View shaped(nullptr, output.dtype, {output.shape, output.shape + output.rank});
    output.data = operator new(shaped.numel() * kElementBytes[output.dtype], kAlignment);
    results.push_back({shaped, {output.data, [](void* own) { operator delete(own, kAlignment); }}});
  }
  check(abi_->run_entry(context(), entry, given.data(), outputs.data(), strides.data()));
  for (auto&& [result, output] : std::views::zip(results, outputs)) result.tensor_ = output;
  return results;
}

}  // namespace weft::runtime
