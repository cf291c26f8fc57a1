"""Published architectures, as the transformers library defines them, with random weights."""

from collections.abc import Callable
from typing import Any

import torch
import transformers as hf
from torch import Tensor

MINILM = {"hidden_size": 384, "num_hidden_layers": 6, "intermediate_size": 1536}

# The library's defaults are ResNet-50, ViT-base, BERT-base and Whisper-tiny.
ARCHITECTURES: dict[str, Callable[[], Any]] = {
    "resnet50": lambda: hf.ResNetForImageClassification(hf.ResNetConfig(num_labels=1000)),
    "mobilenet_v2": lambda: hf.MobileNetV2ForImageClassification(
        hf.MobileNetV2Config(num_labels=1000, tf_padding=False)
    ),
    "vit_base": lambda: hf.ViTForImageClassification(hf.ViTConfig(num_labels=1000)),
    "bert_base": lambda: hf.BertModel(hf.BertConfig()),
    "minilm": lambda: hf.BertModel(hf.BertConfig(**MINILM)),
    "whisper_tiny": lambda: hf.WhisperModel(hf.WhisperConfig()).encoder,
}


class Published(torch.nn.Module):  # type: ignore[misc]
    """An architecture's first output, with weights that cost as much time as trained ones."""

    def __init__(self, name: str, *inputs: Tensor) -> None:
        super().__init__()
        torch.manual_seed(0)
        self.model = ARCHITECTURES[name]().requires_grad_(False)
        # An exporter would drop biases of zero and scales of one.
        for vector in (weight for weight in self.parameters() if weight.dim() == 1):
            vector.add_(torch.randn_like(vector), alpha=0.1)
        # With half of the ReLUs off, an untrained stack of batch norms magnifies rounding errors.
        for norm in (m for m in self.modules() if isinstance(m, torch.nn.BatchNorm2d)):
            norm.bias.add_(1)
        # Without true statistics, activations shrink from layer to layer until they are subnormal.
        torch.optim.swa_utils.update_bn([inputs], self)
        self.eval()

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.model(*inputs)[0]
