"""The two neural segmenters, which read the same trained runs."""

from collections.abc import Sequence

from unwritten_models.speech.inputs import Cuts, Unsegmented
from unwritten_models.speech.segmenters.attention_cuts import cuts_from_attention, merged_cuts


def neural(corpus: Sequence[Unsegmented], seed: int) -> list[Cuts]:
    """From one run's attention. It is called for each run, and the paper averages their scores."""
    return [cuts_from_attention(utterance.attention[0]) for utterance in corpus]


def merged_neural(corpus: Sequence[Unsegmented], seed: int) -> list[Cuts]:
    """From the mean of the runs' attention."""
    return [merged_cuts(utterance.attention) for utterance in corpus]
