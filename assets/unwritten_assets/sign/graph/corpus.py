"""The clips of a sign corpus, their video or precomputed features, and their splits."""

from dataclasses import dataclass
from pathlib import Path

from unwritten_assets.common.corpus import Corpus, CorpusFiles, corpus
from unwritten_assets.engine.stage import Graph
from unwritten_assets.sign.clips import Clips, VideoFrames, clips, video_frames
from unwritten_assets.sign.features import Features, precomputed_features
from unwritten_assets.sign.locks import LockPlace
from unwritten_assets.sign.settings import FeatureSettings, SignSettings
from unwritten_assets.sign.splits import (
    OtherCorpus,
    Splits,
    TrainingSentences,
    splits,
    training_sentences,
)
from unwritten_corpus.storage.files import visible_files
from unwritten_models.sign.features.precomputed import span_folders


@dataclass(frozen=True)
class ClipAssets:
    source: Corpus
    files: CorpusFiles
    clips: Clips
    media: VideoFrames | Features
    splits: Splits
    sentences: TrainingSentences

    @property
    def video(self) -> VideoFrames | None:
        return self.media if isinstance(self.media, VideoFrames) else None


def add_corpus(
    graph: Graph, settings: SignSettings, lock: LockPlace, tuned_for: tuple[str, ...]
) -> ClipAssets:
    source = Corpus(settings.format, settings.source)
    precomputed = settings.features.path
    files = graph.add(corpus(corpus=source), watches=source.watched)
    clip_table = graph.add(
        clips(files, corpus=source, needs_video=not precomputed), watches=source.watched
    )

    media: VideoFrames | Features
    if precomputed:
        media = _add_precomputed(graph, clip_table, precomputed, settings.features)
    else:
        framing = settings.preprocessing.framing
        media = graph.add(video_frames(clip_table, root=settings.source.root, framing=framing))

    others = [
        OtherCorpus(Splits("splits").of_corpus(name), VideoFrames("video_frames").of_corpus(name))
        for name in tuned_for
    ]
    split_table = graph.add(
        splits(
            clip_table,
            media,
            others,
            dev_signers=settings.splits.dev_signers,
            test_signers=settings.splits.test_signers,
            seed=settings.splits.seed,
            stride=settings.features.stride,
            lock=lock,
            tuned_for=tuned_for,
        )
    )
    sentences = graph.add(training_sentences(clip_table, split_table))
    return ClipAssets(source, files, clip_table, media, split_table, sentences)


def _add_precomputed(
    graph: Graph, clip_table: Clips, path: Path, chosen: FeatureSettings
) -> Features:
    def feature_files() -> list[Path]:
        folders = span_folders(path, chosen.widths, chosen.stride)
        return [file for folder in folders for file in visible_files(folder)]

    return graph.add(
        precomputed_features(clip_table, path=path, widths=chosen.widths, stride=chosen.stride),
        name="segment_features",
        watches=feature_files,
    )
