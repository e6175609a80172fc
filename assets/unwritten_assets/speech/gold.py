"""Word times, and what is built from them. Gold reaches scoring, and no system unless it is named.

Where a corpus has no annotated word times, the forced aligner's take their place, as automatic.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from unwritten_assets.common.corpus import Corpus
from unwritten_assets.engine.stage import Check, Outcome, Step, recipe
from unwritten_assets.speech import audio
from unwritten_assets.speech.corpus import Fold, read_speech
from unwritten_corpus import checks
from unwritten_corpus.annotations.praat_writing import write_textgrid
from unwritten_corpus.media.audio import cut, write_audio
from unwritten_corpus.progress import tracked
from unwritten_corpus.records import GRAPHEME_TIER, SILENCE_TIER, WORD_TIER, Interval, tier
from unwritten_corpus.reference import windows, zrc
from unwritten_corpus.storage.files import file_stem

_CHECKS = (
    Check("positive_spans", "Every annotated span ends after it starts."),
    Check("words_within_audio", "No annotated word ends after its audio."),
    Check("silences_within_audio", "No annotated silence ends after its audio."),
    Check("words_apart", "No two words of a transcription overlap."),
    Check("words_outside_silences", "No word of a transcription overlaps a silence."),
    Check(
        "timed_words_match_text", "The timed words are those of the transcription and translation."
    ),
)
_AUTOMATIC = "These word times come from the forced aligner. Nobody has checked them.\n"


@dataclass(frozen=True)
class WordClip(Interval):
    file: str = ""


@recipe("gold", version=1, checks=_CHECKS)
def gold_times(step: Step, corpus: Corpus) -> Outcome:
    """The annotated times of words, translation words and silences, exactly as they came."""
    found = read_speech(corpus)
    step.write(Interval, found.times)
    n_frames = {name: recording.n_frames for name, recording in audio.recordings(step).items()}
    texts = (
        {t.utterance_id: t.text for t in found.transcriptions},
        {u.id: u.translation for u in found.utterances},
    )
    problems = [
        *checks.irregular_times(found.times, n_frames),
        *checks.text_mismatches(found.times, *texts),
    ]
    tiers: dict[str, list[Interval]] = {}
    for interval in found.times:
        tiers.setdefault(interval.tier, []).append(interval)
    return Outcome(problems=problems, picture=audio.example(step, tiers) if tiers else None)


@recipe("gold", version=1)
def gold_silences(step: Step, corpus: Corpus) -> Outcome:
    """The annotated silences alone, for aligners whose input is named gold-silences."""
    step.write(Interval, [span for span in read_speech(corpus).times if span.tier == SILENCE_TIER])
    return Outcome()


@recipe("gold", version=1)
def word_clips(step: Step) -> Outcome:
    """A 16 kHz clip of each annotated word. A word with no length has none."""
    words, clips = tier(step.read("gold_times", Interval), WORD_TIER), []
    (step.folder / "_audio").mkdir()
    for recording in tracked([*audio.recordings(step).values()], "utterances cut"):
        samples = audio.samples(step, recording)
        for word in words.get(recording.utterance_id, []):
            if len(clip := cut(samples, word.start_s, word.end_s)):
                file = f"_audio/{file_stem(word.utterance_id)}+{word.position}.wav"
                write_audio(step.folder / file, clip)
                clips.append(WordClip(**vars(word), file=file))
    step.write(WordClip, clips)
    facts = {"words left out": sum(map(len, words.values())) - len(clips)}
    return Outcome(facts, picture=audio.example(step, {"clips": clips}))


@recipe("gold", version=2)
def grapheme_windows(step: Step, times: str, alphabet: Sequence[str]) -> Outcome:
    """A time window for each grapheme: an equal share of its word. Also as Praat TextGrids."""
    timed, found = step.read(times, Interval), audio.recordings(step)
    words, letters = tier(timed, WORD_TIER), tier(timed, GRAPHEME_TIER)
    suffix = _mark(step, times)
    (step.folder / "_textgrids").mkdir()
    for name, own in words.items():
        letters.setdefault(name, windows.grapheme_windows(own, alphabet))
        if name in found:
            tiers = {f"words{suffix}": own, f"graphemes{suffix}": letters[name]}
            write_textgrid(
                step.folder / "_textgrids" / f"{file_stem(name)}.TextGrid",
                found[name].duration_s,
                tiers,
            )
    rows = [replace(w, tier=w.tier + suffix) for own in letters.values() for w in own]
    step.write(Interval, rows)
    shown = {"words": [word for word in timed if word.tier == WORD_TIER], "graphemes": rows}
    return Outcome(
        {"word times": suffix.strip(" ()") or "annotated"}, picture=audio.example(step, shown)
    )


@recipe("gold", version=1)
def zrc_reference(step: Step, times: str, corpus: str, alphabet: Sequence[str]) -> Outcome:
    """The reference for ZeroSpeech Track 2 scoring, with silences (`sil`) and without."""
    timed, suffix = step.read(times, Interval), _mark(step, times)
    words, silences = tier(timed, WORD_TIER), tier(timed, SILENCE_TIER)
    if not silences:
        found = audio.recordings(step).items()
        silences = {name: zrc.gaps(words[name], r.duration_s) for name, r in found if name in words}
    rows, facts = [], {}
    for version, pauses in (("sil", silences), ("no_sil", {})):
        reference = zrc.build_reference(words, pauses, alphabet)
        folds: dict[int, list[str]] = {}
        for name, fold in fold_numbers(step, version).items():
            folds.setdefault(fold, []).append(name)
        zrc.write_reference(step.folder / version, corpus, reference, silences, [*folds.values()])
        rows += zrc.as_intervals(reference, version)
        facts[f"words, {version}"] = sum(map(len, reference.words.values()))
        facts[f"phones, {version}"] = sum(map(len, reference.phones.values()))
    step.write(Interval, rows)
    return Outcome({"word times": suffix.strip(" ()") or "annotated", **facts})


def fold_numbers(step: Step, version: str) -> dict[str, int]:
    """Each utterance's fold in the paper. Empty without the paper's data."""
    rows = step.read("folds_2018", Fold) if "folds_2018" in step.inputs else []
    return {row.utterance_id: row.fold for row in rows if row.reference == version}


def _mark(step: Step, times: str) -> str:
    """Mark a result that is built on automatic times. Returns an ending for its tiers' names."""
    if times == "gold_times":
        return ""
    (step.folder / "_AUTOMATIC.txt").write_text(_AUTOMATIC, encoding="utf-8")
    return " (automatic)"
