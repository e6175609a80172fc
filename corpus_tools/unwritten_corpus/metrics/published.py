"""The two papers' figures, keyed as the first five columns of a score table."""

from collections.abc import Iterable
from dataclasses import dataclass

from unwritten_corpus.storage.digests import digest_of

Figures = dict[tuple[str, ...], float]

_GRIKO_IDS = "c909fb013296c9defbf20307462c8fc6"
_PHOENIX_TEST_IDS = "c1638fd6b5f805a087214f0f09026ad4"

# Boito et al. 2018, Table 2: P, R and F.
_ALIGNMENT = {
    "proportional": (42.2, 52.2, 46.7),
    "neural": (24.6, 30.0, 27.0),
    "dtw-em": (56.6, 51.2, 53.8),
}
# Tables 3 and 4.
_WORD_METRICS = "boundary_p", "boundary_r", "boundary_f", "tokens", "types", "tokens_per_sentence"
_WORDS = {
    ("dpseg", "graphemes"): (68.5, 75.1, 71.6, 2629, 567, 7.97),
    ("proportional", "graphemes"): (44.7, 44.8, 44.7, 2370, 1715, 7.18),
    ("neural", "graphemes"): (42.66, 51.84, 46.72, 2972, 1462, 9.01),
    ("merged-neural", "graphemes"): (50.2, 54.0, 52.1, 2573, 1476, 7.8),
    ("dpseg", "pseudo-phones-2018"): (23.3, 36.9, 28.5, 3912, 520, 11.85),
    ("proportional", "pseudo-phones-2018"): (28.5, 29.9, 29.2, 2366, 1431, 7.17),
    ("neural", "pseudo-phones-2018"): (32.0, 27.68, 29.56, 1929, 1066, 5.84),
    ("merged-neural", "pseudo-phones-2018"): (34.3, 26.7, 30.0, 1676, 967, 5.08),
}

# Li et al. 2020, Tables 1 and 3, by features, encoder and widths.
_TRANSLATION_METRICS = "rouge_l", "bleu1", "bleu2", "bleu3", "bleu4"
_ALL_WIDTHS = 8, 12, 16
_TRANSLATION: dict[tuple[str, str, tuple[int, ...]], tuple[float, ...]] = {
    ("alexnet", "rnn", (1,)): (29.70, 27.10, 15.61, 10.82, 8.35),
    ("alexnet", "rnn-luong", (1,)): (30.70, 29.86, 17.52, 11.96, 9.00),
    ("alexnet", "rnn-bahdanau", (1,)): (31.80, 32.24, 19.03, 12.83, 9.58),
    ("sign-tuned", "single", (8,)): (28.93, 30.29, 17.75, 12.35, 9.41),
    ("sign-tuned", "single", (12,)): (28.10, 29.02, 17.03, 12.08, 9.39),
    ("sign-tuned", "single", (16,)): (32.36, 32.52, 20.33, 14.75, 11.61),
    ("sign-tuned", "sequential", _ALL_WIDTHS): (34.77, 35.65, 22.80, 16.60, 12.97),
    ("sign-tuned", "joint", _ALL_WIDTHS): (34.96, 36.10, 23.12, 16.88, 13.41),
    ("sign-tuned", "joint", (8, 12)): (30.49, 32.04, 19.01, 13.42, 10.40),
    ("sign-tuned", "joint", (8, 16)): (33.97, 34.58, 21.99, 16.10, 12.81),
    ("sign-tuned", "joint", (12, 16)): (33.19, 34.03, 21.53, 15.66, 12.36),
    ("sign-tuned", "pooling", _ALL_WIDTHS): (31.21, 32.80, 20.17, 14.39, 11.13),
    ("sign-tuned", "fc", _ALL_WIDTHS): (33.84, 34.20, 21.52, 15.24, 11.80),
    ("sign-tuned", "non-restrictive", _ALL_WIDTHS): (29.01, 28.95, 17.17, 12.15, 9.35),
}
# Section 4.3 gives BLEU-4 alone for these, by features and whether positions are shared.
_JOINT_BLEU4 = {("kinetics", True): 11.23, ("sign-tuned", False): 13.33}


@dataclass(frozen=True)
class PaperBest:
    """The best figure that a paper gives for a task. Our `protocol` follows its rules."""

    system: str
    value: float
    title: str
    protocol: str
    metric: str
    citation: str


TSPNET_BEST = PaperBest(
    system="TSPNet-Joint",
    value=_TRANSLATION["sign-tuned", "joint", _ALL_WIDTHS][-1],
    title="BLEU-4",
    protocol="tspnet+dot",
    metric="bleu4",
    citation="Li et al. 2020, Table 1",
)


def griko_best(figures: Figures, metric: str) -> dict[str, PaperBest]:
    """By input, among `griko_figures`. `metric` is link_f or boundary_f."""
    title, table = {"link_f": ("link F", 2), "boundary_f": ("boundary F", 3)}[metric]
    citation = f"Boito et al. 2018, Table {table}"
    best = {}
    for place, value in sorted(figures.items(), key=lambda pair: pair[1]):
        system, input_name, _, protocol, own_metric = place
        if own_metric == metric:
            best[input_name] = PaperBest(system, value, title, protocol, metric, citation)
    # The paper's way from the sound to words is through its pseudo-phones.
    if from_sound := best.get("pseudo-phones-2018"):
        best["audio"] = from_sound
    return best


def griko_figures(utterance_ids: Iterable[str]) -> Figures:
    """Nothing unless these are the 330 utterances that the paper scored."""
    if digest_of(sorted(utterance_ids)) != _GRIKO_IDS:
        return {}
    figures: Figures = {}
    for system, values in _ALIGNMENT.items():
        for metric, value in zip(("link_p", "link_r", "link_f"), values, strict=True):
            figures[system, "audio", "all", "paper", metric] = value
    for entrant, numbers in _WORDS.items():
        for metric, value in zip(_WORD_METRICS, numbers, strict=True):
            figures[*entrant, "all", "paper", metric] = value
    return figures


def is_phoenix_test(clip_ids: Iterable[str]) -> bool:
    return digest_of(sorted(clip_ids)) == _PHOENIX_TEST_IDS


def tspnet_figures(
    features: str, encoder: str, widths: tuple[int, ...], shared_positions: bool
) -> dict[str, float]:
    """The paper's PHOENIX test scores for this model on these features, by metric."""
    if shared_positions and (values := _TRANSLATION.get((features, encoder, widths))):
        return dict(zip(_TRANSLATION_METRICS, values, strict=True))
    bleu4 = _JOINT_BLEU4.get((features, shared_positions))
    return {"bleu4": bleu4} if bleu4 and (encoder, widths) == ("joint", _ALL_WIDTHS) else {}
