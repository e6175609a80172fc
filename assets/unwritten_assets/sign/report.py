"""The report of a sign corpus, and the attention that it shows."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

from unwritten_assets.common.report.page import Entry, Outline, media_name, write_report
from unwritten_assets.engine.stage import Outcome, Step, recipe
from unwritten_assets.sign.clips import decoded
from unwritten_assets.sign.training import MODEL
from unwritten_assets.sign.translations import Translation
from unwritten_corpus.media.footage import Footage
from unwritten_corpus.media.video import sample_frames
from unwritten_corpus.media.video_writing import write_video
from unwritten_corpus.progress import tracked
from unwritten_corpus.records import VIDEO_FPS, Clip
from unwritten_corpus.splits.drawing import Assignment
from unwritten_corpus.storage.digests import file_digest
from unwritten_corpus.storage.files import atomically, link
from unwritten_models.sign.features.preprocessing import Framing
from unwritten_models.sign.features.store import FeatureStore

_PREVIEWS, _PREVIEW_HEIGHT = "previews", 260


@dataclass(frozen=True)
class Attention:
    """The attention that each segment of one width gets, summed over a clip's pivots."""

    clip_id: str
    width: int
    stride: int
    weights: tuple[float, ...]


@recipe("translation", version=1, uses_device=True)
def attention(step: Step, features: str) -> Outcome:
    """How much the encoder's inter-scale attention draws on each segment of each clip."""
    from unwritten_models.sign.translator import Translator

    translator, _ = Translator.load(step.inputs["translation_model"] / MODEL)
    store, plan, rows = FeatureStore(step.inputs[features]), translator.blueprint, []
    names = [row.clip_id for row in step.read("splits", Assignment) if not row.left_out]
    for name in tracked(names, "clips encoded"):
        if (weights := translator.attention(store.read(name))) is None:
            break
        received = zip(plan.widths, weights.sum(axis=0).tolist(), strict=True)
        rows += [Attention(name, width, plan.stride, tuple(own)) for width, own in received]
    step.write(Attention, rows)
    return Outcome()


@recipe("report", version=1)
def report(step: Step, about: Outline, root: Path, framing: Framing) -> Outcome:
    """A page that works offline: scores, problems, and every clip with its translation."""
    return write_report(step, about, _entries(step, root, framing))


def _entries(step: Step, root: Path, framing: Framing) -> Iterator[Entry]:
    """Test clips come first: a model has seen the references of its training clips."""
    said = {row.clip_id: row.translation for row in step.read("translations", Translation)}
    split = {row.clip_id: row.split for row in step.read("splits", Assignment)}
    footage = decoded(step)
    scales: dict[str, list[Attention]] = {}
    for row in step.read("attention", Attention):
        scales.setdefault(row.clip_id, []).append(row)
    clips = step.read("clips", Clip)
    clips.sort(key=lambda clip: (split[clip.id] != "test", split[clip.id] == "train"))
    for clip in tracked(clips, "clips shown"):
        detail: dict[str, object] = {"source": clip.place}
        if clip.id in footage and clip.id in said:
            detail["video"] = name = media_name(clip.id, ".mp4")
            link(_preview(step, root, footage[clip.id], framing), step.folder / name)
        if own := scales.get(clip.id):
            detail["seconds"] = len(own[0].weights) * own[0].stride / VIDEO_FPS
            detail["attention"] = [
                {"width": row.width, "weights": [round(w, 3) for w in row.weights]} for row in own
            ]
        texts = {"reference": clip.translation, "model's translation": said.get(clip.id, "")}
        facts = [fact for fact in (clip.signer, split[clip.id]) if fact]
        yield Entry(clip.id, facts, {role: text for role, text in texts.items() if text}, detail)


def _preview(step: Step, root: Path, clip: Footage, framing: Framing) -> Path:
    """The frames that the model saw, small and in a form that browsers play."""
    path = step.cache / _PREVIEWS / f"{clip.pixels}.mp4"
    if not path.exists() or file_digest(path) != step.memo.get(clip.pixels):
        scale = min(1, _PREVIEW_HEIGHT / clip.height)
        # H.264 needs even sides.
        width, height = (2 * max(1, round(scale * side / 2)) for side in (clip.width, clip.height))
        frames = sample_frames(root / clip.media, clip.start_s, clip.end_s, **asdict(framing))
        with atomically(path) as draft:
            write_video(draft, (frame.image.resize((width, height)) for frame in frames))
        step.memo.put(clip.pixels, file_digest(path))
    return path
