"""The assets of a speech corpus, and what each needs."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from unwritten_assets.common.corpus import Corpus, corpus
from unwritten_assets.common.report.page import outline
from unwritten_assets.engine.stage import Graph
from unwritten_assets.speech import alignment, audio, exports, gold, report, word_scores, words
from unwritten_assets.speech import corpus as texts
from unwritten_assets.speech.results import Defaults
from unwritten_assets.speech.settings import SpeechSettings
from unwritten_corpus.corpora import FORMATS, griko_2018
from unwritten_corpus.corpora.base import Contents
from unwritten_corpus.metrics.scores import Entrant
from unwritten_models.speech import systems
from unwritten_models.speech.systems import System

_SOUND = ("audio_segments", "acoustic_features")
_SYMBOLS = {
    "graphemes": "transcriptions",
    "pseudo-phones-2018": "pseudo_phones_2018",
    "audio": "pseudo_phones",
}


def speech_graph(name: str, settings: SpeechSettings, contents: Contents) -> Graph:
    graph = Graph(name)
    _add_corpus(graph, settings, contents)
    _add_word_times(graph, settings, contents)
    aligners = _add_alignment(graph, settings, contents)
    segmenters = _add_words(graph, settings, contents)
    others = graph.present("forced_times", "pseudo_phones", "grapheme_windows")
    _add_results(graph, settings, Defaults(aligners, segmenters, tuple(others)))
    return graph


def _add_results(graph: Graph, settings: SpeechSettings, defaults: Defaults) -> None:
    source = Corpus(settings.format, settings.source)
    read = partial(graph.add, watches=source.watched, corpus=source)
    items = graph.present("utterances", "audio_segments", "transcriptions")
    if FORMATS[settings.format].suffixes:
        read(exports.to_transcribe, ["corpus", "utterances"])
    read(exports.exports, ["corpus", *items, *defaults.assets], defaults=defaults)
    graph.add(exports.lexicon, ["utterances", *defaults.assets], defaults=defaults)
    tables = graph.present("alignment_scores", "word_scores", "unit_scores", "corpus_statistics")
    needs, about = outline(graph, "utterances", tables)
    graph.add(report.report, [*needs, *items, *defaults.assets], about=about, defaults=defaults)
    graph.add(exports.kaldi, items, root=settings.source.root, channel=settings.channel)


def _defaults(entrants: dict[str, Entrant]) -> dict[str, str]:
    """The asset of the default system on each input."""
    return {entrant.input: asset for asset, entrant in entrants.items() if entrant.default}


def _add_corpus(graph: Graph, settings: SpeechSettings, contents: Contents) -> None:
    source = Corpus(settings.format, settings.source)
    read = partial(graph.add, watches=source.watched, corpus=source)
    read(corpus)
    read(texts.utterances, ["corpus"], channel=settings.channel)
    graph.add(texts.written_translations, ["utterances"])
    graph.add(
        audio.audio_segments, ["utterances"], root=settings.source.root, channel=settings.channel
    )
    graph.add(audio.acoustic_features, ["audio_segments"])
    if contents.transcriptions:
        read(texts.transcriptions, ["corpus"])
    if contents.word_times or contents.translation_times:
        read(gold.gold_times, ["corpus", "audio_segments"])
    if contents.silences:
        read(gold.gold_silences, ["corpus"])
    if contents.units:
        read(texts.corpus_units, ["corpus"])
    if path := settings.paper_data:
        watches = partial(griko_2018.files, path)
        graph.add(texts.pseudo_phones_2018, watches=watches, path=path)
        graph.add(texts.folds_2018, watches=watches, path=path)
    graph.add(texts.corpus_statistics, graph.present("transcriptions", "written_translations"))


def _add_word_times(graph: Graph, settings: SpeechSettings, contents: Contents) -> None:
    alphabet = settings.alphabet
    # Where word times are annotated, the forced aligner is only there to be scored.
    if contents.transcriptions and (not contents.word_times or settings.alignment.wants("forced")):
        graph.add(alignment.forced_times, [*_SOUND, "transcriptions"], alphabet=alphabet)
    if contents.word_times:
        graph.add(gold.word_clips, ["gold_times", "audio_segments"])
    for times in ["gold_times"] if contents.word_times else graph.present("forced_times"):
        graph.add(gold.grapheme_windows, [times, "audio_segments"], times=times, alphabet=alphabet)
        needs = [times, *graph.present("audio_segments", "folds_2018")]
        graph.add(gold.zrc_reference, needs, times=times, corpus=graph.corpus, alphabet=alphabet)


def _add_alignment(graph: Graph, settings: SpeechSettings, contents: Contents) -> dict[str, str]:
    task, entrants = settings.alignment, {}
    for source in ["audio", *["gold-silences"] * contents.silences]:
        told = source == "gold-silences"
        aligners = [
            s
            for s in task.chosen(systems.ALIGNERS, source)
            if systems.SPEECH in s.reads or not told
        ]
        for system in aligners:
            entrant = Entrant(system.name, source, system is systems.default(aligners, source))
            entrants[_add_aligner(graph, settings, system, told_silences=told)] = entrant
    for name, path in task.own.items():
        needs = ["written_translations", "audio_segments"]
        asset = graph.add(
            alignment.own_alignment, needs, name=f"alignment_{name}", watches=_file(path), path=path
        )
        entrants[asset] = Entrant(name, "audio")
    defaults = _defaults(entrants)
    if not contents.translation_times:
        entrants = {}
    if forced := contents.word_times and graph.present("forced_times"):
        needs = [*_SOUND, "transcriptions"]
        baseline = graph.add(
            alignment.alignment_pause_aware_transcription, needs, alphabet=settings.alphabet
        )
        entrants[baseline] = Entrant("pause-aware", "transcription")
        entrants["forced_times"] = Entrant("forced", "transcription", default=True)
    if entrants:
        needs = [
            *entrants,
            "gold_times",
            "utterances",
            "audio_segments",
            *["transcriptions"] * bool(forced),
        ]
        graph.add(alignment.alignment_scores, needs, entrants=entrants, alphabet=settings.alphabet)
    return defaults


def _add_words(graph: Graph, settings: SpeechSettings, contents: Contents) -> dict[str, str]:
    task, entrants = settings.words, dict[str, Entrant]()
    graph.add(words.pseudo_phones, _SOUND, seed=task.seed)
    for name, source in _SYMBOLS.items():
        if graph.present(source):
            told = name if contents.translations or name != "graphemes" else systems.UNTRANSLATED
            by_symbols = task.chosen(systems.SEGMENTERS, told)
            by_sound = task.chosen(systems.AUDIO_SEGMENTERS, told) if name == "audio" else []
            best = systems.default([*by_symbols, *by_sound], told)
            assets = [_add_segmenter(graph, settings, system, name) for system in by_symbols]
            assets += [_add_audio_segmenter(graph, settings, system) for system in by_sound]
            for asset, system in zip(assets, [*by_symbols, *by_sound], strict=True):
                entrants[asset] = Entrant(system.name, name, default=system is best)
    for name, own in task.own.items():
        asset = f"words_{name}_{own.input}"
        asset = graph.add(
            words.own_words, ["utterances"], name=asset, watches=_file(own.file), path=own.file
        )
        entrants[asset] = Entrant(name, own.input)
    # Automatic times are no gold. Without annotated ones, only the text can be scored.
    timed = (
        graph.present("zrc_reference", "folds_2018", "audio_segments")
        if contents.word_times
        else []
    )
    scored = {asset: e for asset, e in entrants.items() if timed or e.input == "graphemes"}
    if scored:
        needs = [*scored, *timed, *graph.present("transcriptions", "utterances")]
        graph.add(word_scores.word_scores, needs, entrants=scored, alphabet=settings.alphabet)
    if contents.word_times:
        names = {
            "pseudo_phones": "phone-loop",
            "pseudo_phones_2018": "pseudo-phones-2018",
            "corpus_units": "corpus",
        }
        sets = {
            a: Entrant(names[a], "audio", default=a == "pseudo_phones")
            for a in graph.present(*names)
        }
        graph.add(word_scores.unit_scores, [*sets, "grapheme_windows", "utterances"], entrants=sets)
    return _defaults(entrants)


def _add_aligner(
    graph: Graph, settings: SpeechSettings, system: System, *, told_silences: bool = False
) -> str:
    return graph.add(
        alignment.alignment,
        [*_SOUND, *_reads(system), *["gold_silences"] * told_silences],
        name=f"alignment_{system.name}{'_gold_silences' * told_silences}",
        description=system.description + " It is told the annotated silences." * told_silences,
        system=system,
        seeds=settings.alignment.seeds_of(system),
    )


def _add_segmenter(graph: Graph, settings: SpeechSettings, system: System, input_name: str) -> str:
    source, task = _SYMBOLS[input_name], settings.words
    alphabet = settings.alphabet if source == "transcriptions" else ()
    needs = [source, *_reads(system)]
    if systems.ATTENTION in system.reads:
        name = f"attention_{input_name}"
        needs.append(
            graph.add(
                words.attention, needs, name=name, seed=task.seed, source=source, alphabet=alphabet
            )
        )
    return graph.add(
        words.words,
        needs,
        name=f"words_{system.name}_{input_name}",
        description=f"{system.description} Its symbols come from {source}.",
        system=system,
        seeds=task.seeds_of(system),
        source=source,
        alphabet=alphabet,
    )


def _add_audio_segmenter(graph: Graph, settings: SpeechSettings, system: System) -> str:
    needs, aligner = [*_SOUND, *_reads(system), *["pseudo_phones"] * (not system.baseline)], None
    if systems.ALIGNMENT in system.reads:
        aligner = _add_aligner(graph, settings, systems.default(systems.ALIGNERS, "audio"))
        needs.append(aligner)
    return graph.add(
        words.words_from_audio,
        needs,
        name=f"words_{system.name}_audio",
        description=system.description,
        system=system,
        seeds=settings.words.seeds_of(system),
        aligner=aligner,
    )


def _reads(system: System) -> Sequence[str]:
    translated = {systems.TRANSLATION, systems.ATTENTION, systems.ALIGNMENT} & {*system.reads}
    return ["written_translations"] if translated else []


def _file(path: Path) -> Callable[[], list[Path]]:
    return lambda: [path]
