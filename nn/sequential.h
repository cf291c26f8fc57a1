#pragma once

#include <concepts>
#include <memory>
#include <vector>

#include "weft/nn/module.h"

namespace weft::nn {

/// Modules applied one after another, and named by position. A copy shares them.
class Sequential : public Module<Sequential> {
 public:
  template <std::derived_from<ModuleBase>... Layers>
  Sequential(Layers... layers) {  // NOLINT(google-explicit-constructor)
    (push_back(std::move(layers)), ...);
  }

  template <std::derived_from<ModuleBase> Layer>
  void push_back(Layer layer) {
    layers_.push_back({std::make_shared<Layer>(std::move(layer)),
                       [](ModuleBase& module, const Tensor& input) -> Tensor {
                         return static_cast<Layer&>(module).forward(input);
                       }});
  }

  size_t size() const { return layers_.size(); }

  Tensor forward(Tensor input) const {
    for (const Entry& layer : layers_) input = layer.forward(*layer.module, input);
    return input;
  }

  void visit_members(const Visitor& visitor) override {
    for (size_t i = 0; i < layers_.size(); ++i)
      visitor.child(std::to_string(i), *layers_[i].module);
  }

 private:
  struct Entry {
    std::shared_ptr<ModuleBase> module;
    Tensor (*forward)(ModuleBase&, const Tensor&);
  };
  std::vector<Entry> layers_;
};

}  // namespace weft::nn
