"""What the driver asks a worker to load. `cpp/worker.h` declares the same in C++."""

from typing import TypedDict


class ArrayFile(TypedDict):
    """A row-major array stored as raw bytes."""

    path: str
    dtype: str
    shape: list[int]


class Job(TypedDict):
    program: str
    model: str  # a published architecture to run instead, or empty
    variant: str  # the only one to load, or empty
    sizes: list[int]
    inputs: list[ArrayFile]
    weights: list[ArrayFile]  # in the order and layout of PyTorch's `parameters()`
    options: dict[str, float]
    device: str
    dtype: str  # to which a worker rounds the float32 arrays
    training: bool
    calls: int  # how many calls' outputs make up the result; the first is made even with 0
    folder: str  # scratch space that the workers of this job share
