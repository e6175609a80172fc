"""Convolution and pooling within slices. Tensors are `(slices, height, width, channels)`."""

from collections.abc import Iterator, Sequence
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from unwritten_models.sign.i3d import onednn, winograd
from unwritten_models.sign.i3d.network import same_padding
from unwritten_models.sign.i3d.plan import Rows
from unwritten_models.sign.i3d.tables import upload

# On smaller images, reading Winograd's larger filters costs what its fewer products save.
_MIN_WINOGRAD_SIDE = 8
# The output transform takes this many numbers at a time, so that its two passes share the cache.
_TRANSFORM_SIZE = 2**18


class Conv2d:
    """A convolution with "same" padding and an optional ReLU."""

    def __init__(self, weight: Tensor, bias: Tensor, stride: int = 1, relu: bool = False) -> None:
        self.weight = weight.contiguous(memory_format=torch.channels_last)
        self.bias = bias
        self._stride = stride
        self._relu = relu
        self._padding = weight.shape[-1] // 2 if stride == 1 else 0
        self._packed: onednn.PackedConv2d | None = None
        if onednn.suits(weight):
            filters = self.weight, bias
            self._packed = onednn.PackedConv2d(lambda: filters, weight.shape, stride, self._padding)

    def __call__(self, x: Tensor) -> Tensor:
        if self._stride > 1:
            kernel = self.weight.shape[-1]
            down, across = (same_padding(size, kernel, self._stride) for size in x.shape[1:3])
            x = F.pad(x, (0, 0, *across, *down))
        if self._packed:
            return self._packed(x, self._relu)
        y = F.conv2d(x.permute(0, 3, 1, 2), self.weight, self.bias, self._stride, self._padding)
        return (y.relu_() if self._relu else y).permute(0, 2, 3, 1)


class Conv3x3Set:
    """3×3 convolutions that each take some slices of one input, and share its transform."""

    def __init__(self, convs: Sequence[Conv2d]) -> None:
        self._convs = convs
        self._onednn = onednn.suits(convs[0].weight)
        self._by_tile: dict[int, list[onednn.PackedConv2d]] = {}

    def __call__(self, x: Tensor, choices: Sequence[Rows]) -> Iterator[tuple[int, Tensor]]:
        """Yield `i` with consecutive parts of convolution `i` of `x[choices[i]]`."""
        _, height, width, _ = x.shape
        wanted = [(i, choice) for i, choice in enumerate(choices) if len(choice)]
        if not self._onednn or min(height, width) < _MIN_WINOGRAD_SIDE:
            yield from ((i, self._convs[i](_select(x, choice))) for i, choice in wanted)
            return
        tile = winograd.best_tile(height, width)
        points = winograd.transform_input(x, tile)
        for i, choice in wanted:
            products = self._multipliers(tile)[i](_select(points, choice).flatten(0, 1)[None, None])
            products = products.view(len(choice), points.shape[1], -1)
            for part in products.split(max(_TRANSFORM_SIZE // products[0].numel(), 1)):
                yield i, winograd.transform_output(part, tile, height, width)

    def _multipliers(self, tile: int) -> list[onednn.PackedConv2d]:
        """The matrix products of all the points of a tile, as grouped 1×1 convolutions.

        `torch.bmm` would go to MKL, which is three times slower on AMD processors.
        """
        if tile not in self._by_tile:
            n_points = (tile + 2) ** 2
            n_out, n_in, _, _ = self._convs[0].weight.shape
            self._by_tile[tile] = [
                onednn.PackedConv2d(
                    partial(winograd.transform_filters, conv.weight, conv.bias, tile),
                    (n_points * n_out, n_in, 1, 1),
                    groups=n_points,
                )
                for conv in self._convs
            ]
        return self._by_tile[tile]


def _select(x: Tensor, ascending: Rows) -> Tensor:
    """`x[ascending]`, without a copy if it is one run."""
    first, last = int(ascending[0]), int(ascending[-1])
    if last - first + 1 == len(ascending):
        return x[first : last + 1]
    return x.index_select(0, upload(ascending, x.device))


def max_pool(x: Tensor, kernel: int, stride: int) -> Tensor:
    """Max pooling with "same" padding, an axis at a time. `F.max_pool2d` also finds the indices."""
    for axis in (1, 2):
        x = _max_along(x.transpose(0, axis), kernel, stride).transpose(0, axis)
    return x


def _max_along(x: Tensor, kernel: int, stride: int) -> Tensor:
    """Along the first axis, for a kernel of 2 or 3."""
    centre = x[::stride]
    ahead = x[1::stride]
    out = torch.empty_like(centre)
    n_ahead = ahead.shape[0]
    torch.maximum(centre[:n_ahead], ahead, out=out[:n_ahead])
    if n_ahead < out.shape[0]:
        out[-1] = centre[-1]
    if kernel == 3:
        # The third tap is behind the centre if there is padding before, and otherwise two ahead.
        before, _ = same_padding(x.shape[0], kernel, stride)
        third = x[stride - 1 : -1 : stride] if before else x[2::stride]
        part = out[before : before + third.shape[0]]
        torch.maximum(part, third, out=part)
    return out
