"""The score on dev by which training is steered and an epoch is chosen."""

from collections.abc import Sequence

from unwritten_corpus.metrics.translation import PROTOCOLS
from unwritten_models.sign.settings import Preset
from unwritten_models.sign.training.history import Metric

_LEAST_BLEU_SENTENCES = 100


def dev_metric(preset: Preset, headline: str, references: Sequence[str]) -> tuple[str, Metric]:
    """Its name, and a function of hypotheses and references for which higher is better."""
    protocol = PROTOCOLS["sacrebleu"]
    # BLEU-4 is 0 for any model where sentences are under four words or have no spaces.
    n_long = sum(len(sentence.split()) >= 4 for sentence in references)
    name = "bleu4" if 2 * n_long >= len(references) else "chrf"
    if preset == "paper" and name == "bleu4":
        protocol = PROTOCOLS["tspnet+dot"]
    elif preset == "auto":
        protocol = protocol.suited_to(references)
        is_steady = len(references) >= _LEAST_BLEU_SENTENCES
        name = headline if headline != "bleu4" or is_steady else "chrf"

    def score(hypotheses: Sequence[str], references: Sequence[str]) -> float:
        value = protocol.score(hypotheses, references)[name]
        return max(0, 100 - value) if name == "wer" else value

    return "word accuracy" if name == "wer" else name, score
