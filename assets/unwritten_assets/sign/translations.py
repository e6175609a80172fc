"""A model's translations, and their scores."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from unwritten_assets.common import pictures
from unwritten_assets.common.score_tables import Column, publish_scores
from unwritten_assets.engine.handles import Asset, Chosen, Table
from unwritten_assets.engine.stage import Outcome, Step, recipe
from unwritten_assets.sign.clips import Clips, VideoFrames, decoded, strip
from unwritten_assets.sign.features import Features, Weights
from unwritten_assets.sign.splits import Splits, TrainingSentences, texts_of
from unwritten_assets.sign.training import MODEL, TrainedModel
from unwritten_corpus.metrics import published
from unwritten_corpus.metrics.scores import Entrant, with_published
from unwritten_corpus.metrics.translation import PROTOCOLS, constant_sentence
from unwritten_corpus.metrics.translation_table import translation_table
from unwritten_corpus.outside import OutsideCode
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
    """The clip's id."""
    split: str
    """train, dev or test."""
    translation: str
    """What the model says the clip means."""


class Translations(Table[Translation]):
    row = Translation


@dataclass(frozen=True)
class ScoredModel:
    """A row of the score table. `features` is the user's word for them, if `weights` has none."""

    entrant: Entrant
    translations: Translations
    weights: Weights | None
    features: str
    encoder: str
    widths: tuple[int, ...]
    shared_positions: bool


@recipe("translation", makes=Translations, version=1, uses_device=True)
def translations(
    step: Step,
    model: Chosen[TrainedModel],
    features: Chosen[Features],
    splits: Splits,
    video: VideoFrames | None,
    *,
    search: SearchSettings,
    root: Path,
    framing: Framing,
    encoders: tuple[OutsideCode, ...] = (),
) -> Outcome:
    """Every usable clip translated by beam search, whether or not it has a translation."""
    from unwritten_models.sign.translator import Translator

    translator, _ = Translator.load(step.path(model) / MODEL, encoders=encoders)
    store = FeatureStore(step.path(features))
    split = {row.clip_id: row.split for row in step.read(splits) if not row.left_out}
    lengths = {name: store.clips[name].positions for name in split}
    said = translator.translate(lengths, store.read, search)
    step.write(Translation, [Translation(name, split[name], text) for name, text in said.items()])
    shown = min(split, key=lambda name: split[name] == "train")
    weights = translator.attention(store.read(shown))
    if weights is None:
        return Outcome()
    footage = decoded(step, video).get(shown)
    frames = strip(root, footage, framing) if footage else []
    scales = translator.blueprint.widths, translator.blueprint.stride
    return Outcome(
        picture=pictures.inter_scale_attention(f"{shown}: {said[shown]}", weights, *scales, frames)
    )


@recipe("scores", makes=Asset, version=2)
def translation_scores(
    step: Step,
    systems: Chosen[Sequence[ScoredModel]],
    clips: Clips,
    splits: Splits,
    sentences: TrainingSentences,
) -> Outcome:
    """BLEU, chrF and ROUGE-L on dev and test, beside one constant sentence said every time.

    `p` is sacreBLEU's paired bootstrap against the first system. Checkpoints are chosen on dev,
    whereas the TSPNet authors' code chooses on test.
    """
    rows = step.read(splits)
    texts = {clip.id: clip.translation for clip in step.read(clips)}
    references = {
        split: {row.clip_id: texts[row.clip_id] for row in rows if row.split == split}
        for split in ("dev", "test")
    }
    said = {
        system.entrant: {row.clip_id: row.translation for row in step.read(system.translations)}
        for system in systems
    }
    constant = constant_sentence(list(texts_of(step, sentences, "train").values()))
    said[Entrant("constant", "none")] = dict.fromkeys(said[systems[0].entrant], constant)
    figures = _published(step, systems) if published.is_phoenix_test(references["test"]) else {}
    unused = sum(row.split == "train" and bool(row.left_out) for row in rows)
    scores = with_published(translation_table(said, references, unused), figures)
    signatures = {name: protocol.signature for name, protocol in PROTOCOLS.items()}
    (step.folder / "signatures.json").write_text(json.dumps(signatures, indent=1), encoding="utf-8")
    facts = {f"signature, {name}": signature for name, signature in signatures.items()}
    subset = "test" if references["test"] else "dev"
    columns = list(_COLUMNS)
    if figures:
        columns += _PAPER_COLUMNS
    if unused:
        columns.append(Column("left out of training", "sacrebleu", "train_left_out"))
    return publish_scores(step, scores, subset, columns, constant=constant, **facts)


def _published(step: Step, systems: Sequence[ScoredModel]) -> published.Figures:
    figures: published.Figures = {}
    for system in systems:
        training = Backbone.load(step.path(system.weights)).training if system.weights else ""
        known = published.tspnet_figures(
            training or system.features, system.encoder, system.widths, system.shared_positions
        )
        for protocol in ("tspnet", "tspnet+dot"):
            place = system.entrant.system, system.entrant.input, "test", protocol
            figures |= {(*place, metric): value for metric, value in known.items()}
    return figures
