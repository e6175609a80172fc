"""The times of a transcription's words, annotated or forced, and what is built on them."""

from dataclasses import dataclass

from unwritten_assets.engine.stage import Graph
from unwritten_assets.speech import gold
from unwritten_assets.speech.alignment import ForcedTimes, forced_times
from unwritten_assets.speech.graph.corpus import CorpusAssets
from unwritten_assets.speech.settings import SpeechSettings


@dataclass(frozen=True)
class TimeAssets:
    forced: ForcedTimes | None = None
    windows: gold.GraphemeWindows | None = None
    zrc: gold.ZrcReference | None = None


def add_word_times(graph: Graph, settings: SpeechSettings, corpus: CorpusAssets) -> TimeAssets:
    alphabet = settings.alphabet
    segments = corpus.sound.segments
    annotated = corpus.gold_word_times

    forced = None
    # Where word times are annotated, the forced aligner is only there to be scored.
    if corpus.transcriptions and (not annotated or settings.alignment.wants("forced")):
        forced = graph.add(forced_times(corpus.sound, corpus.transcriptions, alphabet=alphabet))
    if annotated:
        graph.add(gold.word_clips(annotated, segments))

    times = annotated or forced
    if not times:
        return TimeAssets()
    windows = graph.add(gold.grapheme_windows(times, segments, alphabet=alphabet))
    zrc = graph.add(
        gold.zrc_reference(times, segments, corpus.folds, corpus=graph.corpus, alphabet=alphabet)
    )
    return TimeAssets(forced, windows, zrc)
