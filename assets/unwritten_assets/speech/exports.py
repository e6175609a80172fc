"""A speech corpus's results for ELAN, Praat, a spreadsheet and Kaldi."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import soundfile

from unwritten_assets.common.corpus import MEDIA_READABLE, Corpus, MediaMemo
from unwritten_assets.common.exports import Exported, Exporter, by_media
from unwritten_assets.engine.stage import Outcome, Step, recipe
from unwritten_assets.speech import audio, results
from unwritten_assets.speech.corpus import read_speech
from unwritten_assets.speech.results import Defaults
from unwritten_corpus.exports.kaldi import KaldiRecording, Segment, write_data_folder
from unwritten_corpus.exports.lexicon import build_lexicon
from unwritten_corpus.media.audio import SAMPLE_RATE, AudioReader
from unwritten_corpus.media.sound_files import libsndfile_name
from unwritten_corpus.metrics.scores import subsets
from unwritten_corpus.progress import tracked
from unwritten_corpus.records import Interval, Utterance
from unwritten_corpus.storage.digests import file_digest
from unwritten_corpus.storage.files import atomically, file_stem, link
from unwritten_corpus.tables.sheets import write_sheet

_KALDI_VERSION = 2
_PREVIEW_ROWS = 12


@recipe("exports", version=2, absolute_paths=True, editable=True)
def exports(step: Step, corpus: Corpus, defaults: Defaults) -> Outcome:
    """Copies of your ELAN or Praat files with the default systems' results as new tiers.

    A recording that has no such file gets a new one. A file that you edit is never overwritten.
    """
    # In Praat, a span with no label would be a gap.
    tiers = {
        name: {k: [i if i.label else replace(i, label="?") for i in own] for k, own in t.items()}
        for name, t in results.system_tiers(step, defaults).items()
    }
    Exporter(step, corpus).write(_usable(step), read_speech(corpus).placements, tiers)
    return Outcome({"from": ", ".join(defaults.assets)})


@recipe("exports", version=2, absolute_paths=True, editable=True)
def to_transcribe(step: Step, corpus: Corpus) -> Outcome:
    """For each recording that nobody has annotated, an EAF that is cut at its pauses."""
    uncut, exporter = {*read_speech(corpus).uncut}, Exporter(step, corpus)
    cut = (item for item in step.read("utterances", Utterance) if item.media in uncut)
    items = [Exported(item, (item.end_s or 0) - (item.start_s or 0), "", "") for item in cut]
    for media, own in by_media(items).items():
        exporter.write_new(media, own)
    return Outcome({"recordings": len(by_media(items))})


@recipe("exports", version=1, editable=True)
def lexicon(step: Step, defaults: Defaults) -> Outcome:
    """Each discovered word with its count, likely translations and examples, as CSV."""
    items = {item.id: item for item in step.read("utterances", Utterance)}
    texts = {name: item.translation for name, item in items.items()}
    links = results.links(step, defaults.aligners["audio"])
    rows: list[list[object]] = [["word", "input", "count", "translations", "examples"]]
    for source, asset in defaults.segmenters.items():
        tokens = (token for own in results.words(step, asset).values() for token in own)
        for entry in build_lexicon(tokens, texts, links):
            meanings = "; ".join(f"{word} ({dice:.2f})" for word, dice in entry.translations)
            places = "; ".join(_place(token, items) for token in entry.examples)
            rows.append([entry.word, source, entry.count, meanings, places])
    write_sheet(step.folder / "lexicon.csv", rows)
    preview = [[str(cell) for cell in row[:4]] for row in rows[: _PREVIEW_ROWS + 1]]
    return Outcome({"words": len(rows) - 1}, summary=preview)


@recipe(
    "exports", version=_KALDI_VERSION, checks=[MEDIA_READABLE], absolute_paths=True, editable=True
)
def kaldi(step: Step, root: Path, channel: int | None) -> Outcome:
    """Kaldi data folders for the whole corpus and each split, over 16 kHz mono recordings."""
    media = MediaMemo(step, root, _KALDI_VERSION, channel)
    segments = {s.utterance_id: s for s in _segments(step, root, channel, media)}
    for subset, names in subsets(step.read("utterances", Utterance)).items():
        write_data_folder(step.folder / subset, [segments[n] for n in names if n in segments])
    return Outcome({"utterances": len(segments)}, media.problems)


def _usable(step: Step) -> list[Exported]:
    found, texts = audio.recordings(step), results.transcribed(step)
    items = (item for item in step.read("utterances", Utterance) if item.id in found)
    return [Exported(i, found[i.id].duration_s, i.speaker, texts.get(i.id, "")) for i in items]


def _place(token: Interval, items: Mapping[str, Utterance]) -> str:
    """The utterance and, if the word has times, where it is in the recording."""
    if token.start_s >= token.end_s or not (item := items.get(token.utterance_id)):
        return token.utterance_id
    zero_s = item.start_s or 0
    return f"{item.id} ({zero_s + token.start_s:.2f}–{zero_s + token.end_s:.2f} s)"


def _segments(step: Step, root: Path, channel: int | None, media: MediaMemo) -> Iterator[Segment]:
    found = audio.recordings(step)

    def cached(whole: Utterance) -> Path:
        return step.cache / "audio" / f"whole-{media.key(whole)}.wav"

    def convert(whole: Utterance) -> dict[str, str]:
        with (
            closing(AudioReader(channel)) as reader,
            atomically(cached(whole)) as draft,
            soundfile.SoundFile(libsndfile_name(draft), "w", SAMPLE_RATE, 1, "PCM_16") as file,
        ):
            for block in reader.minutes(root / whole.media):
                file.write(block)
        return {"wav": file_digest(cached(whole))}

    for name, group in tracked([*by_media(_usable(step)).items()], "recordings converted"):
        first = group[0].item
        whole = Utterance(id=name, media=name, digest=first.digest)
        if (first.start_s, first.end_s) == (None, None):
            wav = step.inputs["audio_segments"] / found[first.id].file
        elif not media.examine(whole, convert, partial(audio.is_sound, wav := cached(whole))):
            continue
        file = f"_audio/{file_stem(name)}.wav"
        link(wav, step.folder / file)
        length_s = soundfile.info(libsndfile_name(wav)).duration
        recording = KaldiRecording(name, step.published / file, length_s)
        for own in group:
            span = own.annotation(own.transcription or "")
            times = span.start_s, min(span.end_s, recording.duration_s)
            yield Segment(
                own.item.id, recording, *times, own.speaker, span.text, own.item.translation
            )
