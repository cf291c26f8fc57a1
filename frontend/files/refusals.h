#pragma once

#include <string>

#include "weft/runtime/check.h"

/// PyTorch's own formats are programs for Python, so Weft says how to convert them.
namespace weft::files {

[[noreturn]] inline void refuse_python_format(const char* kind, const char* python_to_load) {
  fail("it is ", kind, ", which Weft does not run. Convert it in Python:\n",
       "  import torch, safetensors.torch\n  state = ", python_to_load, '\n',
       "  state = {'tensor': state} if torch.is_tensor(state) else state\n",
       "  safetensors.torch.save_file({k: v.contiguous().clone() for k, v in state.items()}, "
       "'out.safetensors')");
}

[[noreturn]] inline void refuse_pickle() {
  refuse_python_format("a pickle, as from torch.save",
                       "torch.load(PATH, map_location='cpu', weights_only=True)");
}

[[noreturn]] inline void refuse_torchscript() {
  refuse_python_format("TorchScript, as from torch.jit.save or LibTorch's torch::save",
                       "torch.jit.load(PATH, map_location='cpu').state_dict()"
                       "  # newer PyTorch has no torch.jit.load");
}

}  // namespace weft::files
