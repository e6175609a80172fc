"""Forward-backward over left-to-right graphs, in a band so that long utterances stay cheap.

A graph's emitting states each read one *row*, a place in the text. Rows rise along the text, and
several states may read the same one, which is how a graph holds two orders of the same words.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

Indices = NDArray[np.int32]
Floats = NDArray[np.float64]

_JUNCTION, _WORD, _FILLER = range(3)
_MIN_SHARE = 0.01


class StateGraph(NamedTuple):
    """States in the order of travel. An emitting state loops, or moves to the next state.

    A junction takes no time. Arcs leave junctions for later states, and are sorted by `source`.
    """

    kind: NDArray[np.int8]
    row: Indices
    source: NDArray[np.uint32]
    target: NDArray[np.uint32]
    weight: Floats


class GraphBuilder:
    """Builds a `StateGraph` that starts at junction 0 and ends at the last junction added."""

    def __init__(self) -> None:
        self._states = [(_JUNCTION, 0)]
        self._arcs: list[tuple[int, int, float]] = []

    def junction(self, row: int, sources: Iterable[tuple[int, float]] = ()) -> int:
        """A junction near `row`, reached from each of some earlier junctions with a weight."""
        state = len(self._states)
        self._states.append((_JUNCTION, row))
        self._arcs += [(source, state, weight) for source, weight in sources]
        return state

    def word(self, source: int, weight: float, rows: range) -> int:
        """One state for each of `rows` in turn. Returns the junction after them."""
        self._arcs.append((source, len(self._states), weight))
        self._states += [(_WORD, row) for row in rows]
        return self.junction(rows[-1])

    def optional_filler(self, source: int, chance: float, row: int) -> int:
        """A state for what is not a word, and a way round it. Returns the junction after it."""
        self._arcs.append((source, len(self._states), chance))
        self._states.append((_FILLER, row))
        return self.junction(row, [(source, 1 - chance)])

    def build(self) -> StateGraph:
        kind, row = np.array(self._states).T
        source, target, weight = np.array(sorted(self._arcs)).T
        return StateGraph(
            kind.astype(np.int8),
            row.astype(np.int32),
            source.astype(np.uint32),
            target.astype(np.uint32),
            weight.copy(),
        )


@dataclass(frozen=True)
class Occupancy:
    """The posterior `share` of each `(step, row)` that has any to speak of, sorted by both."""

    step: Indices
    row: Indices
    share: NDArray[np.float32]
    log_likelihood: float


class _Moves(NamedTuple):
    """By state, and all zero for a junction. `hold` is by step."""

    stay: Floats
    leave: Floats
    in_word: NDArray[np.bool_]
    word_goes_on: NDArray[np.bool_]
    hold: Floats


class _Windows(NamedTuple):
    """What is open at each step: rows, `size` states, and the arcs that leave those states."""

    first_row: Indices
    first_state: NDArray[np.intp]
    size: int
    first_arc: NDArray[np.intp]
    end_arc: NDArray[np.intp]


def band(progress: Floats, n_rows: int, max_width: int) -> tuple[Indices, int]:
    """The first row open at each step, and how many are, for steps `progress` (0-1) along."""
    width = min(n_rows, max_width)
    return np.clip(progress * n_rows - width / 2, 0, n_rows - width).astype(np.int32), width


def occupancy(
    graph: StateGraph,
    likelihood: NDArray[np.float32],
    first_row: Indices,
    stay: Floats,
    hold: Floats,
) -> Occupancy | None:
    """Where the path is at each step, or None if no path fits.

    `likelihood` is `(steps, width)`, for the rows from `first_row[step]` on. `stay` is each row's
    chance of looping. `hold[step]` weighs the paths on which a word runs on into that step.
    """
    first_state, size = _open_states(graph, first_row, likelihood.shape[1])
    if first_state[-1] + size < len(graph.row):
        return None
    emits = graph.kind != _JUNCTION
    in_word = graph.kind == _WORD
    moves = _Moves(
        stay=stay[graph.row] * emits,
        leave=(1 - stay[graph.row]) * emits,
        in_word=in_word,
        word_goes_on=in_word & np.append(in_word[1:], False),
        hold=np.append(hold, 1.0),
    )
    windows = _Windows(
        first_row, first_state, size, *graph.source.searchsorted([first_state, first_state + size])
    )
    fits = _fits(likelihood, np.where(emits, graph.row, -1), windows)
    forward, scale = _forward(graph, moves, windows, fits)
    if scale[-1] < 1e-290:
        return None
    shares = np.zeros_like(likelihood)
    _backward(graph, moves, windows, fits, forward, scale, shares)
    return sparse_occupancy(shares, first_row, scale)


def sparse_occupancy(shares: NDArray[np.float32], first_row: Indices, scale: Floats) -> Occupancy:
    """From the posteriors of a band, `(steps, width)`, and the scales of its forward pass."""
    step, column = np.divmod(np.flatnonzero(shares > _MIN_SHARE), shares.shape[1])
    row = (first_row[step] + column).astype(np.int32)
    return Occupancy(step.astype(np.int32), row, shares[step, column], np.log(scale).sum())


def _open_states(graph: StateGraph, first_row: Indices, width: int) -> tuple[NDArray[np.intp], int]:
    """A window of states for each step that covers the open rows, and one more for the end."""
    first = np.searchsorted(np.maximum.accumulate(graph.row), first_row)
    last = np.searchsorted(np.minimum.accumulate(graph.row[::-1])[::-1], first_row + width)
    size = int((last - first).max())
    return np.minimum(np.append(first, first[-1]), len(graph.row) - size), size


@njit(cache=True, nogil=True)
def _fits(likelihood: NDArray[np.float32], rows: Indices, windows: _Windows) -> NDArray[np.float32]:
    """The likelihood of each open state, `(steps, size)`. It is 0 outside the open rows."""
    n_steps, width = likelihood.shape
    fits = np.zeros((n_steps, windows.size), dtype=np.float32)
    for step in range(n_steps):
        open_rows = rows[windows.first_state[step] :]
        for k in range(windows.size):
            column = open_rows[k] - windows.first_row[step]
            if 0 <= column < width:
                fits[step, k] = likelihood[step, column]
    return fits


# The loops over states have no branches and no order, so that they compile to vector instructions.
@njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc"})
def _forward(
    graph: StateGraph, moves: _Moves, windows: _Windows, fits: NDArray[np.float32]
) -> tuple[Floats, Floats]:
    """Each step's forward chances, scaled to sum to 1, and the scales.

    One more scale is the chance of then leaving the graph, which is 0 if no path fits.
    """
    n_steps, size = fits.shape
    forward = np.empty(fits.shape)
    scale = np.zeros(n_steps + 1)
    mass = np.zeros(len(graph.row))
    entering = np.zeros(len(graph.row) + 1)
    for step in range(n_steps + 1):
        first = windows.first_state[step]
        hold = moves.hold[step]
        here = mass[first:]
        inflow = entering[first:]
        leave = moves.leave[first:]
        goes_on = moves.word_goes_on[first:]
        inflow[0] = step == first == 0
        for k in range(size - 1):
            inflow[k + 1] = here[k] * leave[k] * (hold if goes_on[k] else 1.0)
        for arc in range(windows.first_arc[step], windows.end_arc[step]):
            entering[graph.target[arc]] += entering[graph.source[arc]] * graph.weight[arc]
        if step == n_steps:
            scale[step] = inflow[size - 1]
            break
        stay = moves.stay[first:]
        in_word = moves.in_word[first:]
        total = 0.0
        for k in range(size):
            staying = here[k] * stay[k] * (hold if in_word[k] else 1.0)
            here[k] = (staying + inflow[k]) * fits[step, k]
            total += here[k]
        if not total > 1e-300:
            break
        scale[step] = total
        inverse = 1 / total
        for k in range(size):
            forward[step, k] = here[k] = here[k] * inverse
    return forward, scale


@njit(cache=True, nogil=True, error_model="numpy")
def _backward(
    graph: StateGraph,
    moves: _Moves,
    windows: _Windows,
    fits: NDArray[np.float32],
    forward: Floats,
    scale: Floats,
    shares: NDArray[np.float32],
) -> None:
    """Add each state's posterior to the `shares` of its row."""
    n_steps, size = fits.shape
    # `entering[state]` is the scaled chance of all that follows, on entering the state at `step`.
    backward = np.zeros(len(graph.row))
    entering = np.zeros(len(graph.row) + 1)
    entering[-2] = 1 / scale[n_steps]
    for step in range(n_steps, -1, -1):
        first = windows.first_state[step]
        hold = moves.hold[step]
        here = backward[first:]
        ahead = entering[first:]
        rows = graph.row[first:]
        if step < n_steps:
            inverse = 1 / scale[step]
            for k in range(size):
                # A state that no path reaches may look so good backwards that it overflows.
                reached = forward[step, k] > 1e-295
                ahead[k] = here[k] * fits[step, k] * inverse if reached else 0.0
            for k in range(size):
                share = forward[step, k] * here[k]
                if share > 1e-9 and forward[step, k] > 1e-295:
                    shares[step, rows[k] - windows.first_row[step]] += share
        for closed in range(first + size, windows.first_state[min(step + 1, n_steps)] + size):
            entering[closed] = 0.0
        for arc in range(windows.end_arc[step] - 1, windows.first_arc[step] - 1, -1):
            entering[graph.source[arc]] += entering[graph.target[arc]] * graph.weight[arc]
        stay = moves.stay[first:]
        in_word = moves.in_word[first:]
        leave = moves.leave[first:]
        goes_on = moves.word_goes_on[first:]
        for k in range(size):
            staying = ahead[k] * stay[k] * (hold if in_word[k] else 1.0)
            here[k] = staying + ahead[k + 1] * leave[k] * (hold if goes_on[k] else 1.0)
