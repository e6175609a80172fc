"""The report of a sign corpus, and the attention that it shows."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from unwritten_assets.common.report.page import Entry, Outline, media_name, write_report
from unwritten_assets.engine.handles import Asset, Chosen, Table
from unwritten_assets.engine.stage import Outcome, Step, recipe
from unwritten_assets.sign.clips import Clips, VideoFrames, decoded, frames_of
from unwritten_assets.sign.features import Features
from unwritten_assets.sign.splits import Splits
from unwritten_assets.sign.training import MODEL, TrainedModel
from unwritten_assets.sign.translations import Translations
from unwritten_corpus.media.footage import Footage
from unwritten_corpus.media.video_writing import write_video
from unwritten_corpus.outside import OutsideCode
from unwritten_corpus.progress import tracked
from unwritten_corpus.records import VIDEO_FPS, Clip
from unwritten_corpus.storage.digests import file_digest
from unwritten_corpus.storage.files import atomically, link
from unwritten_models.sign.features.preprocessing import Framing
from unwritten_models.sign.features.store import FeatureStore

_PREVIEWS, _PREVIEW_HEIGHT = "previews", 260


@dataclass(frozen=True)
class Attention:
    """The attention that each segment of one width gets, summed over a clip's pivots."""

    clip_id: str
    """The clip's id."""
    width: int
    """The segments' width, in frames."""
    stride: int
    """The frames between the starts of two segments."""
    weights: tuple[float, ...]
    """The attention on each segment in turn."""


class SegmentAttention(Table[Attention]):
    row = Attention


@recipe("translation", makes=SegmentAttention, version=1, uses_device=True)
def attention(
    step: Step,
    model: TrainedModel,
    features: Chosen[Features],
    splits: Splits,
    *,
    encoders: tuple[OutsideCode, ...] = (),
) -> Outcome:
    """How much the encoder's inter-scale attention draws on each segment of each clip."""
    from unwritten_models.sign.translator import Translator

    translator, _ = Translator.load(step.path(model) / MODEL, encoders=encoders)
    store = FeatureStore(step.path(features))
    plan = translator.blueprint
    rows = []
    names = [row.clip_id for row in step.read(splits) if not row.left_out]
    for name in tracked(names, "clips encoded"):
        if (weights := translator.attention(store.read(name))) is None:
            break
        received = zip(plan.widths, weights.sum(axis=0).tolist(), strict=True)
        rows += [Attention(name, width, plan.stride, tuple(sums)) for width, sums in received]
    step.write(Attention, rows)
    return Outcome()


@recipe("report", makes=Asset, version=2)
def report(
    step: Step,
    shown: Sequence[Asset],
    clips: Clips,
    splits: Splits,
    translations: Translations,
    video: VideoFrames | None,
    attention: SegmentAttention,
    *,
    about: Outline,
    root: Path,
    framing: Framing,
) -> Outcome:
    """A page that works offline: scores, problems, and every clip with its translation."""
    said = {row.clip_id: row.translation for row in step.read(translations)}
    split = {row.clip_id: row.split for row in step.read(splits)}
    footage = decoded(step, video)
    scales: dict[str, list[Attention]] = {}
    for row in step.read(attention):
        scales.setdefault(row.clip_id, []).append(row)

    def entry(clip: Clip) -> Entry:
        detail: dict[str, object] = {"source": clip.place}
        if clip.id in footage and clip.id in said:
            detail["video"] = name = media_name(clip.id, ".mp4")
            link(_preview(step, root, footage[clip.id], framing), step.folder / name)
        if rows := scales.get(clip.id):
            detail["seconds"] = len(rows[0].weights) * rows[0].stride / VIDEO_FPS
            detail["attention"] = [
                {"width": row.width, "weights": [round(w, 3) for w in row.weights]} for row in rows
            ]
        texts = {"reference": clip.translation, "model's translation": said.get(clip.id, "")}
        facts = [fact for fact in (clip.signer, split[clip.id]) if fact]
        return Entry(clip.id, facts, {role: text for role, text in texts.items() if text}, detail)

    # Test clips come first: a model has seen the references of its training clips.
    ordered = step.read(clips)
    ordered.sort(key=lambda clip: (split[clip.id] != "test", split[clip.id] == "train"))
    return write_report(step, about, map(entry, tracked(ordered, "clips shown")))


def _preview(step: Step, root: Path, clip: Footage, framing: Framing) -> Path:
    """The frames that the model saw, small and in a form that browsers play."""
    path = step.cache / _PREVIEWS / f"{clip.pixels}.mp4"
    if not path.exists() or file_digest(path) != step.memo.get(clip.pixels):
        scale = min(1, _PREVIEW_HEIGHT / clip.height)
        # H.264 needs even sides.
        width, height = (2 * max(1, round(scale * side / 2)) for side in (clip.width, clip.height))
        frames = frames_of(root, clip, framing)
        with atomically(path) as draft:
            write_video(draft, (frame.image.resize((width, height)) for frame in frames))
        step.memo.put(clip.pixels, file_digest(path))
    return path
