"""Aligning speech to its translation, and to its transcription."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from unwritten_assets.common.score_tables import publish_scores, speech_columns
from unwritten_assets.engine.stage import Check, Outcome, Step, recipe
from unwritten_assets.speech import audio, inputs
from unwritten_corpus.corpora.own_alignments import read_alignment
from unwritten_corpus.metrics.alignment_table import alignment_table
from unwritten_corpus.metrics.published import griko_figures
from unwritten_corpus.metrics.scores import Entrant, Score, subsets, with_published
from unwritten_corpus.records import (
    FRAMES_PER_S,
    GRAPHEME_TIER,
    SILENCE_TIER,
    TRANSLATION_TIER,
    WORD_TIER,
    Interval,
    Problem,
    Tier,
    Transcription,
    Utterance,
    tier,
)
from unwritten_corpus.segments import Link
from unwritten_corpus.text import graphemes
from unwritten_models.speech.aligners.proportional import share_out
from unwritten_models.speech.inputs import Alignment
from unwritten_models.speech.systems import System


@recipe("alignment", version=2)
def alignment(step: Step, system: System, seeds: Sequence[int]) -> Outcome:
    corpus = inputs.spoken(step)
    links = [
        link
        for seed in (seeds if corpus else ())
        for name, found in zip(corpus, system.load()([*corpus.values()], seed), strict=True)
        for link in _links(name, TRANSLATION_TIER, corpus[name].translation, found, seed)
    ]
    return _publish(step, links, seeds[0])


@recipe("alignment", version=1)
def own_alignment(step: Step, path: Path) -> Outcome:
    """Your own alignment, read so that it is scored beside ours."""
    return _publish(step, [*read_alignment(path, inputs.translations(step))], 0)


@recipe("alignment", version=2, checks=[Check("forced", "Each transcription fits in its audio.")])
def forced_times(step: Step, alphabet: Sequence[str]) -> Outcome:
    """Automatic times for the words and graphemes, from an HMM trained on this corpus alone."""
    from unwritten_corpus.pauses import complement
    from unwritten_models.speech.forced import force_align

    sounds, spelt, words = (
        inputs.spoken(step),
        inputs.spelt(step, alphabet),
        _spoken_words(step, alphabet),
    )
    names = [name for name in sounds if name in spelt]
    aligned = (
        force_align([sounds[name] for name in names], [spelt[name] for name in names])
        if names
        else []
    )
    timed, problems = [], []
    for name, found in zip(names, aligned, strict=True):
        if found is None:
            problems.append(Problem("forced", name, "its audio is too short for its transcription"))
            continue
        spans = [(letters[0][0], letters[-1][1]) for letters in found]
        letters = [
            pair
            for word in zip(spelt[name], found, strict=True)
            for pair in zip(*word, strict=True)
        ]
        timed += audio.intervals(name, WORD_TIER, [*zip(words[name], spans, strict=True)])
        timed += audio.intervals(name, GRAPHEME_TIER, letters)
        timed += audio.intervals(
            name, SILENCE_TIER, [("", s) for s in complement(spans, sounds[name].n_frames)]
        )
    step.write(Interval, timed)
    shown = {
        f"{name} (automatic)": [i for i in timed if i.tier == name]
        for name in (WORD_TIER, GRAPHEME_TIER)
    }
    return Outcome({"word times": "automatic"}, problems, audio.example(step, shown))


@recipe("alignment", version=2)
def alignment_pause_aware_transcription(step: Step, alphabet: Sequence[str]) -> Outcome:
    """Baseline for the forced aligner: the transcription's words share out the speech by length."""
    sounds, words = inputs.spoken(step), _spoken_words(step, alphabet)
    shares = {
        name: share_out(own, sounds[name].speech) for name, own in words.items() if name in sounds
    }
    links = [
        link
        for name, found in shares.items()
        for link in _links(name, WORD_TIER, words[name], found, 0)
    ]
    return _publish(step, links, 0)


@recipe("scores", version=1)
def alignment_scores(
    step: Step, entrants: Mapping[str, Entrant], alphabet: Sequence[str]
) -> Outcome:
    """Precision, recall and F on links between 10 ms frames and words.

    Protocol `strict` counts every utterance. Protocol `paper` keeps those under 20 words.
    """
    items, timed = step.read("utterances", Utterance), step.read("gold_times", Interval)
    usable = audio.recordings(step)
    texts = {TRANSLATION_TIER: {u.id: u.translation.split() for u in items}}
    if "transcriptions" in step.inputs:
        texts[WORD_TIER] = _spoken_words(step, alphabet)
        timed = [i for i in timed if i.tier != WORD_TIER or graphemes(i.label, alphabet)]
    scores: list[Score] = []
    for asset, entrant in entrants.items():
        name = WORD_TIER if entrant.input == "transcription" else TRANSLATION_TIER
        gold = _comparable(tier(timed, name), {k: v for k, v in texts[name].items() if k in usable})
        links = [link for link in step.read(asset, Link) if link.tier == name]
        scores += alignment_table(entrant, links, gold, subsets(items))
    return publish_scores(
        step,
        with_published(scores, griko_figures(u.id for u in items)),
        "all",
        speech_columns("link"),
    )


def _comparable(gold: Tier, words: Mapping[str, Sequence[str]]) -> Tier:
    """Positions mean the same on both sides only where there are as many timed words as written."""
    return {
        name: [replace(word, position=k) for k, word in enumerate(own)]
        for name, own in gold.items()
        if len(own) == len(words.get(name, ()))
    }


def _spoken_words(step: Step, alphabet: Sequence[str]) -> dict[str, list[str]]:
    """The words of each transcription, less any that have no graphemes."""
    rows = step.read("transcriptions", Transcription)
    return {
        row.utterance_id: [w for w in row.text.split() if graphemes(w, alphabet)] for row in rows
    }


def _links(name: str, tier: str, words: Sequence[str], found: Alignment, seed: int) -> list[Link]:
    return [
        Link(name, tier, position, word, start / FRAMES_PER_S, end / FRAMES_PER_S, seed)
        for position, (word, spans) in enumerate(zip(words, found, strict=True))
        for start, end in spans
    ]


def _publish(step: Step, links: Sequence[Link], shown_seed: int) -> Outcome:
    step.write(Link, links)
    return Outcome(
        picture=audio.example(step, {"words": [link for link in links if link.seed == shown_seed]})
    )
