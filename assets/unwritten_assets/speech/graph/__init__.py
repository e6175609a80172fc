"""The assets of a speech corpus, and what each needs. Each module adds one part of the lineage."""

from unwritten_assets.engine.stage import Graph
from unwritten_assets.speech.graph.alignment import add_alignment
from unwritten_assets.speech.graph.corpus import add_corpus
from unwritten_assets.speech.graph.drafts import add_drafts
from unwritten_assets.speech.graph.results import add_results
from unwritten_assets.speech.graph.search import add_search
from unwritten_assets.speech.graph.word_times import add_word_times
from unwritten_assets.speech.graph.words import add_words
from unwritten_assets.speech.settings import SpeechSettings
from unwritten_corpus.corpora.base import Contents


def speech_graph(name: str, settings: SpeechSettings, contents: Contents) -> Graph:
    graph = Graph(name)
    corpus = add_corpus(graph, settings, contents)
    times = add_word_times(graph, settings, corpus)
    alignment = add_alignment(graph, settings, corpus, times)
    words = add_words(graph, settings, corpus, times)
    drafts = add_drafts(graph, settings, corpus)
    likely = add_search(graph, settings, corpus, times, drafts)
    add_results(graph, settings, corpus, times, alignment, words, drafts, likely)
    return graph
