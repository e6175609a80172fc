"""I3D's layers as operations on tables of distinct slices, with batch norm folded in.

Slices pass from layer to layer in blocks of `(slices, height, width, channels)`. What needs no
other slice is done to each block as it arrives, while it is still in the cache.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from unwritten_models.sign.i3d.network import InceptionI3d, MaxPool, Mixed, Unit
from unwritten_models.sign.i3d.plan import LayerPlan, Timing
from unwritten_models.sign.i3d.spatial import Conv2d, Conv3x3Set, max_pool
from unwritten_models.sign.i3d.tables import SliceTable, upload

# A convolution's block has enough Winograd tiles to repay reading its filters. Everything else
# works on blocks that fit the cache.
_PRODUCT_PIXELS = 9 * 28 * 28
_OUTPUT_PIXELS = 28 * 28

Tables = defaultdict[str, SliceTable]
Convert = Callable[[Tensor], Tensor]
Step = tuple[Tensor, Sequence[LayerPlan]]  # the new uint8 frames, and a plan for each layer


class Layer(Protocol):
    timing: Timing

    def __call__(
        self, blocks: Iterable[Tensor], plan: LayerPlan, tables: Tables
    ) -> Iterator[Tensor]:
        """The new output slices from the new input slices. `tables` lasts from chunk to chunk."""


class Trunk:
    """The network from frames to the features of windows."""

    def __init__(self, network: InceptionI3d, device: torch.device, dtype: torch.dtype) -> None:
        def convert(weight: Tensor) -> Tensor:
            return weight.to(device, dtype)

        self._stages: list[tuple[list[Convert], Layer]] = []
        per_slice: list[Convert] = [lambda frames: (frames / 127.5 - 1).to(dtype)]
        for module in network.trunk():
            layer: Layer | None = None
            if isinstance(module, MaxPool):
                per_slice.append(
                    partial(max_pool, kernel=module.kernel[1], stride=module.stride[1])
                )
                layer = _TemporalPool(module) if module.kernel[0] > 1 else None
            elif isinstance(module, Mixed):
                layer = _Inception(module, convert)
            elif isinstance(module, Unit) and module.kernel[0] > 1:
                layer = _Convolution(module, convert)
            elif isinstance(module, Unit):
                per_slice.append(_pointwise([module], convert))
            if layer:
                self._stages.append((per_slice, layer))
                per_slice = []
            if module is network.MaxPool3d_4a_3x3:
                self._n_early = len(self._stages)
        self.timings = tuple(layer.timing for _, layer in self._stages)

    def __call__(
        self, steps: Iterable[Step], plans: Sequence[LayerPlan], tables: Sequence[Tables]
    ) -> Tensor:
        """Float32 features `(windows, 1024)` for a chunk, with a plan and tables for each layer.

        The early layers have large slices and small filters, so they can take the chunk in several
        `steps`. The late layers have the opposite, and take it whole.
        """
        early = range(self._n_early)
        late = range(self._n_early, len(self._stages))
        blocks = chain.from_iterable(
            self._run(early, [frames] if len(frames) else [], step_plans, tables)
            for frames, step_plans in steps
        )
        return _window_means(self._run(late, blocks, plans, tables), plans[-1], tables[-1]["means"])

    def _run(
        self,
        stages: range,
        blocks: Iterable[Tensor],
        plans: Sequence[LayerPlan],
        tables: Sequence[Tables],
    ) -> Iterable[Tensor]:
        for i in stages:
            per_slice, layer = self._stages[i]
            for operation in per_slice:
                blocks = map(operation, blocks)
            blocks = layer(blocks, plans[i], tables[i])
        return blocks


class _Taps:
    """A 3-D convolution, before its ReLU, as sums of 2-D products that outputs have in common."""

    def __init__(self, name: str, unit: Unit, convert: Convert) -> None:
        kernel = unit.kernel[0]
        stride = unit.stride[0]
        # With a stride, neighbouring taps always meet the same frames, and make one product.
        groups = tuple(tuple(range(t, min(t + stride, kernel))) for t in range(0, kernel, stride))
        self.timing = Timing(kernel, stride, groups)
        self._names = [f"{name} {taps}" for taps in groups]
        weight, bias = _folded(unit)
        # The middle tap never falls on padding, so every sum gets the bias exactly once.
        self._convs = [
            Conv2d(
                convert(torch.cat([weight[:, :, tap] for tap in taps], dim=1)),
                convert(bias if kernel // 2 in taps else 0 * bias),
                stride,
            )
            for taps in groups
        ]
        self._set = Conv3x3Set(self._convs) if (kernel, stride) == (3, 1) else None

    def multiply(self, inputs: SliceTable, plan: LayerPlan, tables: Tables) -> None:
        """Add the new products to their tables."""
        if self._set:
            # The middle tap reads every new slice, and the others some of them in the same order.
            rows = plan.factors[1][:, 0]
            is_read = [np.isin(rows, factors, kind="sort") for factors in plan.factors]
            for block in inputs.blocks(len(rows), _PRODUCT_PIXELS):
                choices = [np.flatnonzero(mask[block]) for mask in is_read]
                for tap, products in self._set(inputs.take(rows[block]), choices):
                    tables[self._names[tap]].append(products)
        else:
            for name, conv, factors in zip(self._names, self._convs, plan.factors, strict=True):
                for block in inputs.blocks(len(factors), _PRODUCT_PIXELS):
                    frames = [inputs.take(rows) for rows in factors[block].T]
                    tables[name].append(conv(torch.cat(frames, dim=3)))
        inputs.keep(plan.inputs.keep)

    def sum(self, block: slice, plan: LayerPlan, tables: Tables) -> Tensor:
        uses = zip(self._names, plan.products, strict=True)
        terms = [(tables[name], use.reads[block, 0]) for name, use in uses]
        return terms[0][0].fold(torch.add, terms)

    def release(self, plan: LayerPlan, tables: Tables) -> None:
        for name, use in zip(self._names, plan.products, strict=True):
            tables[name].keep(use.keep)


class _Convolution:
    def __init__(self, unit: Unit, convert: Convert) -> None:
        self._taps = _Taps("products", unit, convert)
        self.timing = self._taps.timing

    def __call__(
        self, blocks: Iterable[Tensor], plan: LayerPlan, tables: Tables
    ) -> Iterator[Tensor]:
        inputs = tables["inputs"]
        for x in blocks:
            inputs.append(x)
        self._taps.multiply(inputs, plan, tables)
        for block in inputs.blocks(len(plan.inputs.reads), _OUTPUT_PIXELS):
            yield self._taps.sum(block, plan, tables).relu_()
        self._taps.release(plan, tables)


class _TemporalPool:
    def __init__(self, pool: MaxPool) -> None:
        self.timing = Timing(pool.kernel[0], pool.stride[0])

    def __call__(
        self, blocks: Iterable[Tensor], plan: LayerPlan, tables: Tables
    ) -> Iterator[Tensor]:
        inputs = tables["inputs"]
        reads = plan.inputs.reads
        for x in blocks:
            inputs.append(x)
        for block in inputs.blocks(len(reads), _OUTPUT_PIXELS):
            yield inputs.fold(torch.maximum, [(inputs, rows) for rows in reads[block].T])
        inputs.keep(plan.inputs.keep)


class _Inception:
    def __init__(self, mixed: Mixed, convert: Convert) -> None:
        reducers = [mixed.b0, mixed.b1a, mixed.b2a]
        self._reduce = _pointwise(reducers, convert)
        self._reduced_channels = [unit.conv3d.out_channels for unit in reducers]
        self._b1 = _Taps("b1", mixed.b1b, convert)
        self._b2 = _Taps("b2", mixed.b2b, convert)
        self._b3 = _pointwise([mixed.b3b], convert)
        last = mixed.b0, mixed.b1b, mixed.b2b, mixed.b3b
        self._channels = [unit.conv3d.out_channels for unit in last]
        self.timing = self._b1.timing

    def __call__(
        self, blocks: Iterable[Tensor], plan: LayerPlan, tables: Tables
    ) -> Iterator[Tensor]:
        b0, b1, b2, pooled = (tables[name] for name in ("b0", "b1a", "b2a", "b3a"))
        for x in blocks:
            parts = self._reduce(x).split(self._reduced_channels, dim=3)
            for table, part in zip((b0, b1, b2), parts, strict=True):
                table.append(part)
            pooled.append(max_pool(x, kernel=3, stride=1))
        self._b1.multiply(b1, plan, tables)
        self._b2.multiply(b2, plan, tables)
        reads = plan.inputs.reads
        for block in pooled.blocks(len(reads), _OUTPUT_PIXELS):
            b0_slices = b0.take(reads[block, 1])
            out = b0_slices.new_empty(*b0_slices.shape[:3], sum(self._channels))
            branches = out.split(self._channels, dim=3)
            branches[0].copy_(b0_slices)
            torch.clamp_min(self._b1.sum(block, plan, tables), 0, out=branches[1])
            torch.clamp_min(self._b2.sum(block, plan, tables), 0, out=branches[2])
            maxima = pooled.fold(torch.maximum, [(pooled, rows) for rows in reads[block].T])
            branches[3].copy_(self._b3(maxima))
            yield out
        b0.keep(plan.inputs.keep)
        pooled.keep(plan.inputs.keep)
        self._b1.release(plan, tables)
        self._b2.release(plan, tables)


def _window_means(blocks: Iterable[Tensor], plan: LayerPlan, means: SliceTable) -> Tensor:
    for x in blocks:
        means.append(x.mean(dim=(1, 2), keepdim=True, dtype=torch.float32))
    reads = plan.inputs.reads
    sums = means.fold(torch.add, [(means, rows) for rows in reads.T]).flatten(1)
    means.keep(plan.inputs.keep)
    return sums / upload((reads > 0).sum(axis=1, keepdims=True), sums.device)


def _pointwise(units: list[Unit], convert: Convert) -> Conv2d:
    """1×1×1 units on one input, as a single convolution with their outputs side by side."""
    weights, biases = zip(*map(_folded, units), strict=True)
    return Conv2d(convert(torch.cat(weights)[:, :, 0]), convert(torch.cat(biases)), relu=True)


def _folded(unit: Unit) -> tuple[Tensor, Tensor]:
    """The weight and bias that do the work of the unit's convolution and batch norm."""
    state = {key: value.cpu().double() for key, value in unit.state_dict().items()}
    scale = state["bn.weight"] / (state["bn.running_var"] + unit.bn.eps).sqrt()
    weight = state["conv3d.weight"] * scale.view(-1, 1, 1, 1, 1)
    return weight, state["bn.bias"] - state["bn.running_mean"] * scale
