"""Tables of a layer's slices. Every tensor here is `(slices, height, width, channels)`.

Rows count from 1. Row 0 is the padding: zeros, which change neither a sum nor a maximum of ReLU
outputs.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from unwritten_models.sign.i3d.plan import Rows

Operation = Callable[..., Tensor]  # torch.add or torch.maximum


class SliceTable(Protocol):
    def append(self, slices: Tensor) -> None: ...

    def keep(self, rows: Rows) -> None:
        """Drop all other rows, and number these from 1."""

    def take(self, rows: Rows) -> Tensor:
        """These rows, for reading only."""

    def blocks(self, n_rows: int, pixels: int) -> Iterator[slice]:
        """`n_rows` of work in parts, of about `pixels` each where the cache matters."""

    @staticmethod
    def fold(operation: Operation, terms: Sequence[tuple[Any, Rows]]) -> Tensor:
        """`operation` over `table.take(rows)` for each term. No output may be all padding."""


class Pool:
    """Buffers for slices, used again and again.

    Left to malloc, slices of many sizes and lifetimes fragment the heap, which then keeps growing.
    """

    def __init__(self) -> None:
        self._spare: defaultdict[tuple[torch.dtype, int], list[Tensor]] = defaultdict(list)

    def copy(self, slices: Tensor) -> list[Tensor]:
        """Each slice in a buffer of its own."""
        originals = slices.unbind()
        shape = slices.shape[1:]
        dtype, size = self._kind(originals[0])
        spare = self._spare[dtype, size]
        return [
            (spare.pop() if spare else slices.new_empty(size)).resize_(shape).copy_(original)
            for original in originals
        ]

    def give_back(self, buffers: list[Tensor]) -> None:
        """`buffers` are all of one shape."""
        if buffers:
            self._spare[self._kind(buffers[0])] += buffers

    @staticmethod
    def _kind(x: Tensor) -> tuple[torch.dtype, int]:
        # Sizes are rounded up to a power of two, so that layers can use each other's buffers.
        return x.dtype, 1 << (x.numel() - 1).bit_length()


class ListTable:
    """Each slice has a buffer of its own and is read in place. For large slices on a CPU."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._slices: list[Tensor] = []

    def append(self, slices: Tensor) -> None:
        self._slices = self._slices or [_padding(slices)[0]]
        self._slices += self._pool.copy(slices)

    def keep(self, rows: Rows) -> None:
        kept = [0, *rows.tolist()] if self._slices else []
        self._pool.give_back([x for row, x in enumerate(self._slices) if row not in kept])
        self._slices = [self._slices[row] for row in kept]

    def take(self, rows: Rows) -> Tensor:
        slices = [self._slices[row] for row in rows.tolist()]
        return torch.stack(slices) if len(slices) > 1 else slices[0][None]

    def blocks(self, n_rows: int, pixels: int) -> Iterator[slice]:
        if n_rows:
            height, width, _ = self._slices[0].shape
            n_blocks = -(-n_rows // max(pixels // (height * width), 1))
            for i in range(n_blocks):
                yield slice(i * n_rows // n_blocks, (i + 1) * n_rows // n_blocks)

    @staticmethod
    def fold(operation: Operation, terms: Sequence[tuple["ListTable", Rows]]) -> Tensor:
        columns = [
            [table._slices[row] if row else None for row in rows.tolist()] for table, rows in terms
        ]
        like = next(table._slices[0] for table, _ in terms if table._slices)
        result = like.new_empty(len(columns[0]), *like.shape)
        for out, *candidates in zip(result.unbind(), *columns, strict=True):
            total, *others = (operand for operand in candidates if operand is not None)
            if not others:
                out.copy_(total)
            for other in others:
                total = operation(total, other, out=out)
        return result


class TensorTable:
    """All slices in one tensor, read by index in a few large operations.

    For a GPU, and for small slices. Nothing is changed in place, so a shallow copy is a snapshot.
    """

    def __init__(self) -> None:
        self._parts: tuple[Tensor, ...] = ()

    def append(self, slices: Tensor) -> None:
        self._parts = (*(self._parts or [_padding(slices)]), slices)

    def keep(self, rows: Rows) -> None:
        self._parts = (self.take(np.append(0, rows)),) if len(rows) else ()

    def take(self, rows: Rows) -> Tensor:
        if len(self._parts) > 1:
            self._parts = (torch.cat(self._parts),)
        return self._parts[0].index_select(0, upload(rows, self._parts[0].device))

    def blocks(self, n_rows: int, pixels: int) -> Iterator[slice]:
        if n_rows:
            yield slice(0, n_rows)

    @staticmethod
    def fold(operation: Operation, terms: Sequence[tuple["TensorTable", Rows]]) -> Tensor:
        operands = (table.take(rows) for table, rows in terms if rows.any())
        result = next(operands)
        for operand in operands:
            operation(result, operand, out=result)
        return result


def upload(array: NDArray[Any], device: torch.device) -> Tensor:
    """`array` on `device`. From pinned memory, the copy does not wait for the GPU's queue."""
    tensor = torch.from_numpy(np.ascontiguousarray(array))
    if device.type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def _padding(slices: Tensor) -> Tensor:
    return slices.new_zeros(()).expand(1, *slices.shape[1:])
