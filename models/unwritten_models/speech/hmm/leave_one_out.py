"""Incremental EM in which each utterance is aligned by what the others have taught.

With its own counts left in, a rare word would match whatever it was first given and never move.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from unwritten_models.speech.hmm.codebooks import Codes
from unwritten_models.speech.hmm.state_counts import Rows, StateCounts
from unwritten_models.speech.hmm.trellis import Floats, Occupancy, StateGraph, band, occupancy


@dataclass(frozen=True)
class Lattice:
    """An utterance's text laid against its steps, apart from the order of the words."""

    rows: Rows
    is_filler: NDArray[np.bool_]  # (rows,)
    progress: Floats  # (steps,) how far along the text each step should be, 0-1
    hold: Floats  # (steps,) the weight of a word running on from the step before
    filler_odds: Floats | None = None  # (steps,) what is already known of a step being no word


@dataclass(frozen=True)
class Tuning:
    acoustic_weight: float
    """The power of each step's likelihood. Steps overlap, so at 1 they count many times over."""
    filler_stay: float
    band_rows: int


class Trainer:
    """Holds each utterance's latest alignment in `alignments`, and the counts of them all.

    An alignment is None before the first round, and where the text does not fit the audio.
    """

    def __init__(
        self,
        lattices: Sequence[Lattice],
        graphs: Sequence[StateGraph],
        codes: Sequence[Codes],
        tuning: Tuning,
    ) -> None:
        self.graphs = list(graphs)
        self.alignments: list[Occupancy | None] = [None] * len(lattices)
        self._lattices = lattices
        self._codes = codes
        self._tuning = tuning
        self._counts = StateCounts([lattice.rows for lattice in lattices], codes)

    def start(self, utterances: Sequence[int]) -> None:
        """Forget these utterances, then align them all before any can teach another."""
        for k in utterances:
            self.put(k, None)
        alignments = [self._align(k) for k in utterances]
        for k, alignment in zip(utterances, alignments, strict=True):
            self.put(k, alignment)

    def sweep(self, utterances: Iterable[int]) -> None:
        """One round: each utterance in turn is counted out, aligned and counted in."""
        for k in utterances:
            self.put(k, None)
            self.put(k, self._align(k))

    def put(self, k: int, alignment: Occupancy | None) -> None:
        """Replace utterance k's alignment, and its part in the counts."""
        rows = self._lattices[k].rows
        if previous := self.alignments[k]:
            self._counts.add(rows, self._codes[k], previous, sign=-1)
        if alignment:
            self._counts.add(rows, self._codes[k], alignment, sign=1)
        self.alignments[k] = alignment

    def _align(self, k: int) -> Occupancy | None:
        lattice = self._lattices[k]
        tuning = self._tuning
        first_row, width = band(lattice.progress, len(lattice.is_filler), tuning.band_rows)
        likelihood = self._counts.ratios(lattice.rows, self._codes[k], first_row, width)
        likelihood **= tuning.acoustic_weight
        if lattice.filler_odds is not None:
            step, column = np.nonzero(sliding_window_view(lattice.is_filler, width)[first_row])
            likelihood[step, column] *= lattice.filler_odds[step]
        stay = np.where(lattice.is_filler, tuning.filler_stay, self._counts.stay(lattice.rows))
        return occupancy(self.graphs[k], likelihood, first_row, stay, lattice.hold)
