"""Convolutions whose weights are laid out for oneDNN once, instead of at every call.

These are the operators that `torch.compile` emits for x86. They need no compiler themselves.
"""

from collections.abc import Callable
from functools import lru_cache

import torch
from torch import Tensor

_OPERATORS = ("_reorder_convolution_weight", "_convolution_pointwise", "_get_mkldnn_serialized_md")

_Geometry = tuple[tuple[int, int], tuple[int, int], tuple[int, int], int]


def suits(weight: Tensor) -> bool:
    return (
        weight.device.type == "cpu"
        and weight.dtype == torch.float32
        and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
        and torch.backends.mkldnn.is_available()
        and bool(torch.backends.mkldnn.enabled)
        and all(hasattr(torch.ops.mkldnn, name) for name in _OPERATORS)
    )


class PackedConv2d:
    """A convolution on `(batch, height, width, channels)`.

    `filters` gives the weight and bias. It is called again if need be, to spare holding a copy.
    """

    def __init__(
        self,
        filters: Callable[[], tuple[Tensor, Tensor]],
        shape: tuple[int, ...],
        stride: int = 1,
        padding: int = 0,
        groups: int = 1,
    ) -> None:
        self._filters = filters
        self._shape = shape
        self._geometry = ((padding, padding), (stride, stride), (1, 1), groups)
        self._packed: dict[bytes, tuple[Tensor, Tensor]] = {}

    def __call__(self, x: Tensor, relu: bool = False) -> Tensor:
        x = x.permute(0, 3, 1, 2)
        # The layout that oneDNN wants depends on the input's shape. Given another, it converts the
        # weights silently at each call, which can take a hundred times as long as the convolution.
        layout = _layout(self._shape, self._geometry, x.shape, torch.get_num_threads())
        if layout not in self._packed:
            weight, bias = self._filters()
            self._packed[layout] = _pack(weight, self._geometry, x.shape), bias
        y = torch.ops.mkldnn._convolution_pointwise(
            x, *self._packed[layout], *self._geometry, "relu" if relu else "none", [], ""
        )
        return y.permute(0, 2, 3, 1)


def _pack(weight: Tensor, geometry: _Geometry, input_shape: tuple[int, ...]) -> Tensor:
    return torch.ops.mkldnn._reorder_convolution_weight(weight, *geometry, input_shape)


@lru_cache(maxsize=8192)
def _layout(
    shape: tuple[int, ...], geometry: _Geometry, input_shape: tuple[int, ...], n_threads: int
) -> bytes:
    packed = _pack(torch.empty(shape, dtype=torch.float32), geometry, input_shape)
    return torch.ops.mkldnn._get_mkldnn_serialized_md(packed).numpy().tobytes()
