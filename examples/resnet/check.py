"""Checks the logits that the example has saved against PyTorch's, from the same pixels."""

import argparse
import sys
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch.nn import functional

TOLERANCE = 1e-4


def prepare(pixels: Any) -> Any:
    height, width = (side * 235 // min(pixels.shape[:2]) for side in pixels.shape[:2])
    image = pixels.permute(2, 0, 1)[None] / 255
    image = functional.interpolate(image, (height, width), mode="bicubic", antialias=True)
    image = image.narrow(2, (height - 224) // 2, 224).narrow(3, (width - 224) // 2, 224)
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    return (image.clamp(0, 1) - mean) / deviation


def resnet18(weights: dict[str, Any], images: Any) -> Any:
    def convolve(x: Any, conv: str, norm: str, stride: int) -> Any:
        kernel = weights[f"{conv}.weight"]
        parts = ("running_mean", "running_var", "weight", "bias")
        x = functional.conv2d(x, kernel, None, stride, kernel.size(-1) // 2)
        return functional.batch_norm(x, *(weights[f"{norm}.{part}"] for part in parts))

    x = functional.max_pool2d(convolve(images, "conv1", "bn1", 2).relu(), 3, 2, 1)
    for block in (f"layer{layer}.{position}" for layer in "1234" for position in "01"):
        stride = 2 if f"{block}.downsample.0.weight" in weights else 1
        y = convolve(x, f"{block}.conv1", f"{block}.bn1", stride).relu()
        if stride == 2:
            x = convolve(x, f"{block}.downsample.0", f"{block}.downsample.1", stride)
        x = (x + convolve(y, f"{block}.conv2", f"{block}.bn2", 1)).relu()
    return functional.linear(x.mean((2, 3)), weights["fc.weight"], weights["fc.bias"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights_folder", type=Path)
    parser.add_argument("result", type=Path)
    arguments = parser.parse_args()
    result = load_file(arguments.result)
    weights = load_file(arguments.weights_folder / "model.safetensors")
    expected = resnet18(weights, prepare(result["pixels"]))[0]
    error = (result["logits"] - expected).abs().max() / expected.abs().max()
    print(f"the largest difference is {error:.1e} of the largest logit")
    sys.exit(0 if error <= TOLERANCE else 1)


if __name__ == "__main__":
    main()
