"""The search index, and what it finds for the lexicon."""

from unwritten_assets.engine.stage import Graph
from unwritten_assets.speech.graph.corpus import CorpusAssets
from unwritten_assets.speech.graph.word_times import TimeAssets
from unwritten_assets.speech.likely import LikelyOccurrences, likely_occurrences
from unwritten_assets.speech.search import search_index
from unwritten_assets.speech.settings import SpeechSettings


def add_search(
    graph: Graph, settings: SpeechSettings, corpus: CorpusAssets, times: TimeAssets
) -> LikelyOccurrences | None:
    conventions = settings.spelling
    texts = corpus.transcriptions
    sound = corpus.utterances, corpus.sound.segments, corpus.encoded
    index = graph.add(search_index(*sound, texts, times.forced, conventions=conventions))
    return graph.add(likely_occurrences(index, texts, conventions=conventions)) if texts else None
