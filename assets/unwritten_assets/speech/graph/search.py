"""The search index, and what it finds for the lexicon."""

from unwritten_assets.engine.stage import Graph
from unwritten_assets.speech.graph.corpus import CorpusAssets
from unwritten_assets.speech.graph.drafts import DraftAssets
from unwritten_assets.speech.graph.word_times import TimeAssets
from unwritten_assets.speech.likely import LikelyOccurrences, likely_occurrences
from unwritten_assets.speech.search import search_index
from unwritten_assets.speech.settings import SpeechSettings
from unwritten_assets.speech.transcriber import Heard


def add_search(
    graph: Graph,
    settings: SpeechSettings,
    corpus: CorpusAssets,
    times: TimeAssets,
    drafts: DraftAssets,
) -> LikelyOccurrences | None:
    conventions = settings.spelling
    texts = corpus.transcriptions
    heard = Heard(corpus.sound.segments, corpus.encoded)
    index = graph.add(
        search_index(
            corpus.utterances, heard, texts, times.forced, drafts.model, conventions=conventions
        )
    )
    if not (texts and drafts.drafts):
        return None
    return graph.add(likely_occurrences(index, texts, drafts.drafts, conventions=conventions))
