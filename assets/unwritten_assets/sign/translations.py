"""A model's translations."""

from dataclasses import dataclass
from pathlib import Path

from unwritten_assets.common import pictures
from unwritten_assets.engine.handles import Chosen, Table
from unwritten_assets.engine.stage import Outcome, Step, recipe
from unwritten_assets.sign.clips import VideoFrames, decoded, strip
from unwritten_assets.sign.features import Features
from unwritten_assets.sign.splits import Splits
from unwritten_assets.sign.training import MODEL, TrainedModel
from unwritten_corpus.outside import OutsideCode
from unwritten_models.sign.features.preprocessing import Framing
from unwritten_models.sign.features.store import FeatureStore
from unwritten_models.sign.settings import SearchSettings


@dataclass(frozen=True)
class Translation:
    clip_id: str
    """The clip's id."""
    split: str
    """train, dev or test."""
    translation: str
    """What the model says the clip means."""
    confidence: float | None = None
    """How sure the model is, from 0 to 1. It ranks one model's translations."""


class Translations(Table[Translation]):
    row = Translation


@recipe("translation", makes=Translations, version=2, uses_device=True)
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
    said = translator.hypotheses(lengths, store.read, search)
    rows = [
        Translation(name, split[name], hypothesis.text, round(hypothesis.confidence, 4))
        for name, hypothesis in said.items()
    ]
    step.write(Translation, rows)
    shown = min(split, key=lambda name: split[name] == "train")
    weights = translator.attention(store.read(shown))
    if weights is None:
        return Outcome()
    footage = decoded(step, video).get(shown)
    frames = strip(root, footage, framing) if footage else []
    scales = translator.blueprint.widths, translator.blueprint.stride
    return Outcome(
        picture=pictures.inter_scale_attention(
            f"{shown}: {said[shown].text}", weights, *scales, frames
        )
    )
