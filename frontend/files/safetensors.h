#pragma once

#include <functional>
#include <map>

#include "weft/frontend/files/elements.h"

/// Eight bytes that give the header's length, a JSON header, then the elements with no gaps.
namespace weft::files {

/// The format has no magic number, but its header starts with a brace and is far below 4 GiB.
bool looks_like_safetensors(std::string_view file);

/// The tensors point into `file` wherever their elements are aligned.
Contents read_safetensors(const BufferRef& file);

void write_safetensors(std::vector<Entry> entries, const Metadata& metadata,
                       const std::function<void(std::string_view)>& write);

/// From Hugging Face's model.safetensors.index.json: for each shard's file, the tensors in it.
std::map<std::string, std::vector<std::string>> read_shard_index(std::string_view file);

}  // namespace weft::files
