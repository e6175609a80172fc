"""The speech systems by name. A new one is a function with a signature from inputs.py, and a line.

Nothing is imported until a system runs, so listing them loads neither torch nor numba. Each list
rises in quality.
"""

import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class System:
    """`reads` names what it looks at besides its symbols or the spectrum, and it gets no more.

    A baseline is in every table. `best_on` names the inputs on which it is our best.
    Raise `version` when a change alters the system's output.
    """

    name: str
    function: str
    description: str = field(compare=False)
    reads: tuple[str, ...] = ()
    seeded: bool = False
    baseline: bool = False
    best_on: tuple[str, ...] = field(default=(), compare=False)
    version: int = 1

    def load(self) -> Callable[..., Any]:
        function: Callable[..., Any] = pkgutil.resolve_name(f"{__package__}.{self.function}")
        return function


TRANSLATION, SPEECH, ATTENTION, ALIGNMENT = "translation", "speech", "attention", "alignment"

UNTRANSLATED = "graphemes, with no translations"
"""Stands for the input `graphemes` in `best_on`, where a corpus has no translations."""

ALIGNERS = (
    System(
        "random",
        "aligners.proportional:random_cuts",
        "Baseline: the words in order, cut at random.",
        (TRANSLATION,),
        seeded=True,
        baseline=True,
    ),
    System(
        "proportional",
        "aligners.proportional:proportional",
        "The paper's baseline: each word takes a share of the utterance by its length.",
        (TRANSLATION,),
        baseline=True,
    ),
    System(
        "pause-aware",
        "aligners.proportional:pause_aware",
        "Baseline: each word takes a share of the speech by its length, and pauses get none.",
        (TRANSLATION, SPEECH),
        baseline=True,
    ),
    System(
        "neural",
        "aligners.neural:neural",
        "The attention of a speech-to-translation network, hardened to links.",
        (TRANSLATION,),
        seeded=True,
    ),
    System(
        "dtw-em",
        "aligners.dtw_em:dtw_em",
        "IBM Model 2's diagonal prior joined to DTW prototypes of each word, trained by EM.",
        (TRANSLATION, SPEECH),
        seeded=True,
    ),
    System(
        "word-hmm",
        "aligners.word_hmm:word_hmm",
        "An HMM of each translation word's sound, with durations, pauses and local reordering.",
        (TRANSLATION, SPEECH),
        seeded=True,
        best_on=("audio", "gold-silences"),
    ),
)

SEGMENTERS = (
    System(
        "no-boundary",
        "segmenters.trivial:no_boundary",
        "Baseline: an utterance is one word.",
        baseline=True,
    ),
    System(
        "every-symbol",
        "segmenters.trivial:every_symbol",
        "Baseline: each symbol is a word.",
        baseline=True,
    ),
    System(
        "random",
        "segmenters.trivial:random_cuts",
        "Baseline: random cuts, as many as the translations have.",
        (TRANSLATION,),
        seeded=True,
        baseline=True,
    ),
    System(
        "proportional",
        "segmenters.proportional:proportional",
        "The paper's baseline: words as long as those of the translation.",
        (TRANSLATION,),
        baseline=True,
    ),
    System(
        "true-proportional",
        "segmenters.proportional:true_proportional",
        "Baseline: each word of the translation takes a share of the symbols by its length.",
        (TRANSLATION,),
        baseline=True,
    ),
    System(
        "neural",
        "segmenters.attention_runs:neural",
        "Cuts where an attention model turns to another word of the translation, in five runs.",
        (ATTENTION,),
    ),
    System(
        "merged-neural",
        "segmenters.attention_runs:merged_neural",
        "Cuts where the mean attention of five models turns to another word of the translation.",
        (ATTENTION,),
    ),
    System(
        "bilingual-lexicon",
        "segmenters.bilingual_lexicon:bilingual_lexicon",
        "Gibbs chains vote on words as renderings of translation words, with a learned spelling.",
        (TRANSLATION,),
        seeded=True,
        best_on=("graphemes",),
        version=2,
    ),
    System(
        "dpseg",
        "segmenters.dpseg:dpseg",
        "A bigram hierarchical Dirichlet process, sampled by annealed Gibbs.",
        seeded=True,
        best_on=("pseudo-phones-2018", UNTRANSLATED),
    ),
)
"""For graphemes and pseudo-phones."""

AUDIO_SEGMENTERS = (
    System(
        "pauses",
        "segmenters.trivial:at_pauses",
        "Baseline: cuts at the edges of pauses only.",
        (SPEECH,),
        baseline=True,
    ),
    System(
        "fixed-rate", "segmenters.trivial:fixed_rate", "Baseline: a cut every 60 ms.", baseline=True
    ),
    System(
        "aligned-landmarks",
        "segmenters.aligned_landmarks:cut_at_landmarks",
        "The word edges that our best aligner finds, moved to nearby landmarks in the sound.",
        (ALIGNMENT, SPEECH),
        best_on=("audio",),
    ),
)


def default(systems: Sequence[System], input_name: str) -> System:
    """Of those that a project runs on an input: our best, else the last that is no baseline."""
    return max(reversed(systems), key=lambda s: (input_name in s.best_on, not s.baseline))
