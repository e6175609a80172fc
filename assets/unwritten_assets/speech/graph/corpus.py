"""The assets that hold what a speech corpus came with."""

from dataclasses import dataclass
from functools import partial

from unwritten_assets.common.corpus import Corpus, CorpusFiles, corpus
from unwritten_assets.engine.stage import Graph
from unwritten_assets.speech import audio, gold
from unwritten_assets.speech import corpus as texts
from unwritten_assets.speech.corrections import Corrections, corrections
from unwritten_assets.speech.found_sentences import FoundSentences
from unwritten_assets.speech.settings import SpeechSettings
from unwritten_assets.speech.untimed import found_sentences
from unwritten_corpus.corpora import griko_2018
from unwritten_corpus.corpora.base import Contents


@dataclass(frozen=True)
class CorpusAssets:
    """None stands for what this corpus lacks."""

    source: Corpus
    contents: Contents
    files: CorpusFiles
    found: FoundSentences | None
    utterances: texts.Utterances
    translations: texts.WrittenTranslations
    sound: audio.Sound
    transcriptions: texts.Transcriptions | None
    gold_times: gold.GoldTimes | None
    gold_silences: gold.GoldSilences | None
    corrections: Corrections | None
    units: texts.Units | None
    units_2018: texts.Units | None
    folds: texts.Folds | None
    statistics: texts.Statistics

    @property
    def gold_word_times(self) -> gold.GoldTimes | None:
        """`gold_times`, unless it times only the words of the translation."""
        return self.gold_times if self.contents.word_times else None


def add_corpus(graph: Graph, settings: SpeechSettings, contents: Contents) -> CorpusAssets:
    source = Corpus(settings.format, settings.source, contents.corrections)
    watched = source.watched
    channel = settings.channel

    files = graph.add(corpus(corpus=source), watches=watched)
    found = None
    if contents.untimed:
        found = graph.add(found_sentences(files, corpus=source, channel=channel), watches=watched)
    utterances = graph.add(
        texts.utterances(files, found, corpus=source, channel=channel), watches=watched
    )
    translations = graph.add(
        texts.written_translations(utterances, conventions=source.source.conventions)
    )
    segments = graph.add(audio.audio_segments(utterances, root=source.source.root))
    features = graph.add(audio.acoustic_features(segments))

    transcriptions = gold_times = gold_silences = units = units_2018 = folds = None
    if contents.transcriptions:
        transcriptions = graph.add(
            texts.transcriptions(files, found, corpus=source), watches=watched
        )
    if contents.word_times or contents.translation_times:
        gold_times = graph.add(gold.gold_times(files, segments, corpus=source), watches=watched)
    if contents.silences:
        gold_silences = graph.add(gold.gold_silences(files, corpus=source), watches=watched)
    corrected = None
    if contents.corrections:
        corrected = graph.add(corrections(files, found, corpus=source), watches=watched)
    if contents.units:
        units = graph.add(texts.corpus_units(files, corpus=source), watches=watched)
    if path := settings.paper_data:
        paper_files = partial(griko_2018.files, path)
        units_2018 = graph.add(texts.pseudo_phones_2018(path=path), watches=paper_files)
        folds = graph.add(texts.folds_2018(path=path), watches=paper_files)
    counted_by = None if settings.format == "griko" else settings.spelling
    statistics = graph.add(
        texts.corpus_statistics(transcriptions, translations, conventions=counted_by)
    )

    return CorpusAssets(
        source=source,
        contents=contents,
        files=files,
        found=found,
        utterances=utterances,
        translations=translations,
        sound=audio.Sound(segments, features),
        transcriptions=transcriptions,
        gold_times=gold_times,
        gold_silences=gold_silences,
        corrections=corrected,
        units=units,
        units_2018=units_2018,
        folds=folds,
        statistics=statistics,
    )
