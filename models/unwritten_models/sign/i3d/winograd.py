"""Winograd's minimal filtering for 3×3 convolutions (Lavin and Gray 2016).

A tile of m×m outputs takes (m + 2)² products per pair of channels instead of 9m²: 81 instead of 441
for m = 7. The transforms on either side are sparse sums of channel vectors, which is what
`embedding_bag` computes, with the tiling, padding and cropping thrown in.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

# The interpolation points for each tile size, besides infinity. The second must be 1. The usual
# series would need an eighth point for 7, and its rounding errors would be three times these.
_POINTS = {tile: (0, 1, -1, 2, -2, 1 / 2, -1 / 2)[: tile + 1] for tile in range(2, 7)}
_POINTS[7] = (-1, 1, 1 / 4, -1 / 4, 11 / 16, -11 / 16, 9 / 4, -9 / 4)

Matrix = NDArray[np.float64]


@dataclass(frozen=True)
class _SparseSum:
    """A sparse matrix in compressed rows, applied to a tensor seen as `n_vectors` vectors."""

    n_vectors: int
    columns: Tensor
    offsets: Tensor
    weights: Tensor

    def __call__(self, x: Tensor) -> Tensor:
        vectors = x.reshape(self.n_vectors, -1)
        # `F.embedding_bag` takes as long to check its arguments as a small sum takes to compute.
        return torch.embedding_bag(
            vectors,
            self.columns,
            self.offsets,
            per_sample_weights=self.weights,
            include_last_offset=True,
        )[0]


def best_tile(height: int, width: int) -> int:
    """The tile size that covers an image with the fewest products."""
    return min(_POINTS, key=lambda m: -(-height // m) * -(-width // m) * (m + 2) ** 2)


def transform_filters(weight: Tensor, bias: Tensor, tile: int) -> tuple[Tensor, Tensor]:
    """Filters `(out, in, 3, 3)` as a 1×1 convolution with one group for each point of a tile."""
    g = torch.from_numpy(_matrices(tile)[1])
    n_out, n_in = weight.shape[:2]
    filters = (torch.kron(g, g) @ weight.double().reshape(-1, 9).T).float()
    # The output transform gives the point (1, 1) a weight of 1 in every pixel.
    biases = bias.new_zeros(tile + 2, tile + 2, n_out)
    biases[1, 1] = bias
    return filters.reshape(-1, n_in, 1, 1), biases.flatten()


def transform_input(x: Tensor, tile: int) -> Tensor:
    """From `(slices, height, width, channels)` to `(slices, tiles, points × channels)`."""
    n, height, width, channels = x.shape
    down, across = _input_sums(n, height, width, tile)
    return across(down(x)).view(n, -1, (tile + 2) ** 2 * channels)


def transform_output(x: Tensor, tile: int, height: int, width: int) -> Tensor:
    """From `(slices, tiles, points × channels)` to `(slices, height, width, channels)`."""
    down, across = _output_sums(len(x), height, width, tile)
    return across(down(x)).view(len(x), height, width, -1)


@lru_cache
def _matrices(tile: int) -> tuple[Matrix, Matrix, Matrix]:
    """Aᵀ, G and Bᵀ, such that Aᵀ[(Gg) ⊙ (Bᵀd)] correlates d with g, by Toom-Cook."""
    points = np.array(_POINTS[tile])

    def powers(n: int) -> Matrix:
        return np.vstack([np.vander(points, n, increasing=True), np.eye(n)[-1]])

    others = [np.delete(points, i) for i in range(len(points))]
    # The divisors go to the filters, where they are applied in float64.
    divisors = [*(np.prod(p - rest) for p, rest in zip(points, others, strict=True)), 1]
    b = np.array([*(np.append(np.poly(rest)[::-1], 0) for rest in others), np.poly(points)[::-1]])
    return powers(tile).T, powers(3) / np.array(divisors)[:, None], b


# Neighbouring sums below read the same few vectors, which are then in the first-level cache.


@lru_cache(maxsize=256)
def _input_sums(n: int, height: int, width: int, tile: int) -> tuple[_SparseSum, _SparseSum]:
    b = _matrices(tile)[2]
    size = tile + 2
    n_down, n_across = -(-height // tile), -(-width // tile)

    image, y, column, i, k = np.ogrid[:n, :n_down, :width, :size, :size]
    row = y * tile + k - 1
    weights = b[i, k] * (row >= 0) * (row < height)
    down = _sparse(n * height * width, (image * height + row) * width + column, weights)

    band, x, i, j, k = np.ogrid[: n * n_down, :n_across, :size, :size, :size]
    column = x * tile + k - 1
    weights = b[j, k] * (column >= 0) * (column < width)
    return down, _sparse(n * n_down * width * size, (band * width + column) * size + i, weights)


@lru_cache(maxsize=256)
def _output_sums(n: int, height: int, width: int, tile: int) -> tuple[_SparseSum, _SparseSum]:
    a = _matrices(tile)[0]
    size = tile + 2
    n_down, n_across = -(-height // tile), -(-width // tile)
    n_tiles = n * n_down * n_across

    index, j, i, k = np.ogrid[:n_tiles, :size, :tile, :size]
    down = _sparse(n_tiles * size * size, (index * size + k) * size + j, a[i, k])

    image, row, column, k = np.ogrid[:n, :height, :width, :size]
    index = (image * n_down + row // tile) * n_across + column // tile
    sources = (index * size + k) * tile + row % tile
    return down, _sparse(n_tiles * size * tile, sources, a[column % tile, k])


def _sparse(n_vectors: int, columns: NDArray[np.int64], weights: Matrix) -> _SparseSum:
    """The sums over the last axis of `weights` times the vectors numbered in `columns`."""
    columns, weights = np.broadcast_arrays(columns, weights)
    used = weights != 0
    return _SparseSum(
        n_vectors,
        torch.from_numpy(columns[used].astype(np.int32)),
        torch.from_numpy(np.append(0, used.sum(axis=-1).cumsum()).astype(np.int32)),
        torch.from_numpy(weights[used].astype(np.float32)),
    )
