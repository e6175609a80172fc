"""Which time slices a chunk of windows needs, so that each is computed once.

A slice is one time step of one layer, named by the slices that it reads in the layer below. Equal
names mean equal values, whichever windows they come from. A layer keeps its distinct slices in a
table: first those carried over from earlier chunks, then the new ones. Rows count from 1, and row 0
stands for the zero padding at a window's ends.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from unwritten_models.sign.i3d.network import same_padding
from unwritten_models.sign.i3d.windows import Windows, window_frames

Rows = NDArray[np.int64]


@dataclass(frozen=True)
class Timing:
    """How a layer reads time. A convolution is a sum of one 2-D product per group of taps."""

    kernel: int
    stride: int
    tap_groups: tuple[tuple[int, ...], ...] = ()


@dataclass(frozen=True)
class TableUse:
    size: int
    reads: Rows  # (new outputs, rows read by each)
    keep: Rows  # the rows that later chunks read, in the order in which they number them


@dataclass(frozen=True)
class LayerPlan:
    inputs: TableUse
    factors: tuple[Rows, ...] = ()  # per tap group: (new products, input rows read by each)
    products: tuple[TableUse, ...] = ()  # per tap group


@dataclass(frozen=True)
class ChunkPlan:
    frames: Rows  # the frames that no earlier chunk has read, counted from the chunk's first
    layers: tuple[LayerPlan, ...]  # the last is the mean over each window


@dataclass(frozen=True)
class _Slices:
    """Slices numbered from 1: earlier chunks', this one's, later ones'."""

    names: Rows
    n_past: int
    n_known: int

    @property
    def counts(self) -> tuple[int, int]:
        return self.n_past, self.n_known


def plan_chunk(
    timings: tuple[Timing, ...], windows: Windows, first: int, n_positions: int, n_frames: int
) -> ChunkPlan:
    """The work for `n_positions` from position `first`, with `n_frames` of the clip left there."""
    # What lies out of reach changes nothing, so all the middle chunks of a video have one plan.
    n_before = min(first, windows.reach)
    n_frames = min(n_frames, windows.horizon(n_positions))
    return _plan(timings, windows, n_before, n_positions, n_frames)


def join(plans: Sequence[Sequence[LayerPlan]]) -> Sequence[LayerPlan]:
    """One batch from consecutive chunks, of which all but the last end their clips."""
    if len(plans) == 1:
        return plans[0]
    joined = []
    for layers in zip(*plans, strict=True):
        inputs = [layer.inputs for layer in layers]
        factors = zip(*(layer.factors for layer in layers), strict=True)
        products = zip(*(layer.products for layer in layers), strict=True)
        joined.append(
            LayerPlan(
                _join_uses(inputs),
                tuple(_renumbered(rows, inputs) for rows in factors),
                tuple(_join_uses(uses) for uses in products),
            )
        )
    return joined


def _join_uses(uses: Sequence[TableUse]) -> TableUse:
    reads = [use.reads for use in uses]
    keep = [use.keep for use in uses]
    size = sum(use.size for use in uses)
    return TableUse(size, _renumbered(reads, uses), _renumbered(keep, uses))


def _renumbered(parts: Sequence[Rows], uses: Sequence[TableUse]) -> Rows:
    offsets = accumulate((use.size for use in uses[:-1]), initial=0)
    return np.concatenate([rows + (rows > 0) * n for rows, n in zip(parts, offsets, strict=True)])


@lru_cache(maxsize=512)
def _plan(
    timings: tuple[Timing, ...], windows: Windows, n_before: int, n_positions: int, n_frames: int
) -> ChunkPlan:
    """Names the slices of the chunk's windows and of all the windows that overlap them."""
    origin = n_before * windows.stride
    end = origin + n_frames
    starts = range(0, min(origin + (n_positions + windows.reach) * windows.stride, end))
    past = n_before * len(windows.widths)
    known = (n_before + n_positions) * len(windows.widths)
    frames, sequences = _distinct(
        (
            [(frame + 1,) for frame in window_frames(start, width, end, windows.rule)]
            for start in starts[:: windows.stride]
            for width in windows.widths
        ),
        past,
        known,
    )
    inputs = frames
    layers = []
    for timing in timings:
        outputs, sequences = _distinct((_reads(s, timing) for s in sequences), past, known)
        layers.append(_plan_layer(inputs, outputs, timing))
        inputs = outputs
    # A short clip's windows are short too, but `join` needs rows of one length from every clip.
    longest = math.ceil(max(windows.lengths) / math.prod(timing.stride for timing in timings))
    means = _Slices(np.array([s + [0] * (longest - len(s)) for s in sequences]), past, known)
    layers.append(LayerPlan(_use(inputs, means)[0]))
    return ChunkPlan(frames.names[frames.n_past : frames.n_known, 0] - 1 - origin, tuple(layers))


def _reads(sequence: list[int], timing: Timing) -> list[tuple[int, ...]]:
    """The input slices under the kernel at each output step of one window."""
    before, after = same_padding(len(sequence), timing.kernel, timing.stride)
    padded = (0,) * before + tuple(sequence) + (0,) * after
    return [padded[t : t + timing.kernel] for t in range(0, len(sequence), timing.stride)]


def _distinct(
    groups: Iterable[list[tuple[int, ...]]], past: int, known: int
) -> tuple[_Slices, list[list[int]]]:
    """The distinct names, and `groups` as their numbers. This chunk is `groups[past:known]`."""
    numbers: dict[tuple[int, ...], int] = {}
    numbered = [[numbers.setdefault(name, len(numbers) + 1) for name in group] for group in groups]
    n_past, n_known = (max(map(max, numbered[:stop]), default=0) for stop in (past, known))
    return _Slices(np.array(list(numbers), dtype=np.int64), n_past, n_known), numbered


def _plan_layer(inputs: _Slices, outputs: _Slices, timing: Timing) -> LayerPlan:
    """A product is made as soon as its inputs are, so that all taps meet a slice together."""
    input_use, input_rows = _use(inputs, outputs)
    terms = [list(map(tuple, outputs.names[:, taps].tolist())) for taps in timing.tap_groups]
    used = [{name for name in names if any(name)} for names in terms]

    def order(name: tuple[int, ...]) -> tuple[int, int, tuple[int, ...]]:
        # A window's first slices, then its middle ones, then its last: each tap reads one run.
        age = (max(name) > inputs.n_past) + (max(name) > inputs.n_known)
        return age, (name in used[-1]) - (name in used[0]), name

    factors = []
    uses = []
    for taps, names, distinct in zip(timing.tap_groups, terms, used, strict=True):
        numbers = {name: i + 1 for i, name in enumerate(sorted(distinct, key=order))}
        table = np.array(list(numbers), dtype=np.int64).reshape(-1, len(taps))
        n_past, n_known = (int((table.max(axis=1) <= n).sum()) for n in inputs.counts)
        readers = _Slices(np.array([[numbers.get(name, 0)] for name in names]), *outputs.counts)
        factors.append(input_rows[table[n_past:n_known]])
        uses.append(_use(_Slices(table, n_past, n_known), readers)[0])
    return LayerPlan(input_use, tuple(factors), tuple(uses))


def _use(table: _Slices, readers: _Slices) -> tuple[TableUse, Rows]:
    """How `readers` use `table`, and the row of each of its slices by number."""

    def awaited(n_readers_done: int, n_slices_done: int) -> list[int]:
        # Order of next use is the one order on which the chunks before and after a cut agree.
        later = readers.names[n_readers_done:].ravel()
        return list(dict.fromkeys(later[(later > 0) & (later <= n_slices_done)].tolist()))

    held = [*awaited(readers.n_past, table.n_past), *range(table.n_past + 1, table.n_known + 1)]
    rows = np.zeros(len(table.names) + 1, dtype=np.int64)
    rows[held] = np.arange(1, len(held) + 1)
    reads = rows[readers.names[readers.n_past : readers.n_known]]
    return TableUse(len(held), reads, rows[awaited(readers.n_known, table.n_known)]), rows
