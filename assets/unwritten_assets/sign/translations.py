"""A model's translations, and their scores."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from unwritten_assets.common import pictures
from unwritten_assets.common.score_tables import Column, publish_scores
from unwritten_assets.engine.stage import Outcome, Step, recipe
from unwritten_assets.sign.clips import decoded, strip
from unwritten_assets.sign.splits import sentences
from unwritten_assets.sign.training import MODEL
from unwritten_corpus.metrics import published
from unwritten_corpus.metrics.scores import Entrant, with_published
from unwritten_corpus.metrics.translation import PROTOCOLS, constant_sentence
from unwritten_corpus.metrics.translation_table import translation_table
from unwritten_corpus.records import Clip
from unwritten_corpus.splits.drawing import Assignment
from unwritten_models.sign.features.preprocessing import Backbone, Framing
from unwritten_models.sign.features.store import FeatureStore
from unwritten_models.sign.settings import SearchSettings

_COLUMNS = (
    Column("BLEU-4", "sacrebleu", "bleu4", "interval"),
    Column("p", "sacrebleu", "bleu4_p_value"),
    Column("BLEU-1", "sacrebleu", "bleu1"),
    Column("chrF", "sacrebleu", "chrf"),
    Column("ROUGE-L", "sacrebleu", "rouge_l"),
)
_PAPER_COLUMNS = (
    Column("BLEU-4, tspnet+dot", "tspnet+dot", "bleu4"),
    Column("published", "tspnet+dot", "bleu4", "published"),
)


@dataclass(frozen=True)
class Translation:
    clip_id: str
    split: str
    translation: str


@dataclass(frozen=True)
class System:
    """A row of the score table. `features` is the user's word for them, if `weights` has none."""

    entrant: Entrant
    translations: str
    weights: str | None
    features: str
    encoder: str
    widths: tuple[int, ...]
    shared_positions: bool


@recipe("translation", version=1, uses_device=True)
def translations(
    step: Step, model: str, features: str, search: SearchSettings, root: Path, framing: Framing
) -> Outcome:
    """Every usable clip translated by beam search, whether or not it has a translation."""
    from unwritten_models.sign.translator import Translator

    translator, _ = Translator.load(step.inputs[model] / MODEL)
    store = FeatureStore(step.inputs[features])
    split = {row.clip_id: row.split for row in step.read("splits", Assignment) if not row.left_out}
    said = translator.translate(
        {name: store.clips[name].positions for name in split}, store.read, search
    )
    step.write(Translation, [Translation(name, split[name], text) for name, text in said.items()])
    shown = min(split, key=lambda name: split[name] == "train")
    weights = translator.attention(store.read(shown))
    if weights is None:
        return Outcome()
    frames = strip(root, clip, framing) if (clip := decoded(step).get(shown)) else []
    scales = translator.blueprint.widths, translator.blueprint.stride
    return Outcome(
        picture=pictures.inter_scale_attention(f"{shown}: {said[shown]}", weights, *scales, frames)
    )


@recipe("scores", version=1)
def translation_scores(step: Step, systems: Sequence[System]) -> Outcome:
    """BLEU, chrF and ROUGE-L on dev and test, beside one constant sentence said every time.

    `p` is sacreBLEU's paired bootstrap against the first system. Checkpoints are chosen on dev,
    whereas the TSPNet authors' code chooses on test.
    """
    clips, rows = step.read("clips", Clip), step.read("splits", Assignment)
    texts = {clip.id: clip.translation for clip in clips}
    references = {
        s: {r.clip_id: texts[r.clip_id] for r in rows if r.split == s} for s in ("dev", "test")
    }
    said = {
        system.entrant: {
            t.clip_id: t.translation for t in step.read(system.translations, Translation)
        }
        for system in systems
    }
    constant = constant_sentence([*sentences(step, "train").values()])
    said[Entrant("constant", "none")] = dict.fromkeys(said[systems[0].entrant], constant)
    figures = _published(step, systems) if published.is_phoenix_test(references["test"]) else {}
    unused = sum(row.split == "train" and bool(row.left_out) for row in rows)
    scores = with_published(translation_table(said, references, unused), figures)
    signatures = {name: protocol.signature for name, protocol in PROTOCOLS.items()}
    (step.folder / "signatures.json").write_text(json.dumps(signatures, indent=1), encoding="utf-8")
    facts = {f"signature, {name}": signature for name, signature in signatures.items()}
    subset, columns = (
        "test" if references["test"] else "dev",
        _COLUMNS + _PAPER_COLUMNS * bool(figures),
    )
    columns += (Column("left out of training", "sacrebleu", "train_left_out"),) * bool(unused)
    return publish_scores(step, scores, subset, columns, constant=constant, **facts)


def _published(step: Step, systems: Sequence[System]) -> published.Figures:
    figures: published.Figures = {}
    for s in systems:
        features = (s.weights and Backbone.load(step.inputs[s.weights]).training) or s.features
        known = published.tspnet_figures(features, s.encoder, s.widths, s.shared_positions)
        for protocol in ("tspnet", "tspnet+dot"):
            place = s.entrant.system, s.entrant.input, "test", protocol
            figures |= {(*place, metric): value for metric, value in known.items()}
    return figures
