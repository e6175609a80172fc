"""The index that `unwritten search` reads."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from unwritten_assets.engine.handles import Table
from unwritten_assets.engine.stage import Outcome, Step, recipe
from unwritten_assets.speech import audio, inputs
from unwritten_assets.speech.corpus import Transcriptions, Utterances
from unwritten_assets.speech.encoded import encoded_readers, encoder_record
from unwritten_assets.speech.gold import ForcedTimes
from unwritten_assets.speech.transcriber import Heard, SavedTranscriber, feature_reader
from unwritten_corpus.media.audio import Samples, log_mel
from unwritten_corpus.records import GRAPHEME_TIER, Interval, tier
from unwritten_corpus.spelling import Conventions, WrittenWord
from unwritten_models.speech.search.by_text import TimedWord
from unwritten_models.speech.search.index import IndexedUtterance
from unwritten_models.speech.search.space import Floats
from unwritten_models.speech.search.spectra import spectral_rows
from unwritten_models.speech.transcription import files

if TYPE_CHECKING:
    from unwritten_models.speech.search.indexing import Hearing


class SearchIndex(Table[IndexedUtterance]):
    """`Index.open` reads its folder."""

    row = IndexedUtterance


@recipe("exports", makes=SearchIndex, version=1)
def search_index(
    step: Step,
    utterances: Utterances,
    heard: Heard,
    transcriptions: Transcriptions | None,
    times: ForcedTimes | None,
    model: SavedTranscriber | None,
    *,
    conventions: Conventions,
) -> Outcome:
    """What `unwritten search` looks through: the sound of every utterance, and its words."""
    from unwritten_models.speech.search.indexing import Searchable, write_index

    items = {item.id: item for item in step.read(utterances)}
    recordings = audio.recordings(step, heard.segments)
    speech = tier(step.read(heard.segments), audio.SPEECH_TIER)
    written = inputs.written(step, transcriptions, conventions)
    letter_times = tier(step.read(times), GRAPHEME_TIER)
    corpus = [
        Searchable(
            name,
            items[name].media,
            items[name].start_s or 0,
            recording.duration_s,
            _timed(written.get(name, ()), letter_times.get(name, ())),
            [span.frames for span in speech.get(name, ())],
            recording.silent,
        )
        for name, recording in recordings.items()
    ]
    hearing = _hearing(step, heard, recordings)
    if model and files.has_model(step.path(model)):
        hearing = _with_transcriber(hearing, step.path(model), feature_reader(step, heard))
    write_index(step.folder, corpus, hearing, conventions)
    return Outcome(
        {
            "utterances": len(corpus),
            "utterances searched by their text": sum(own.is_spelt for own in corpus),
            "sound compared by": str(hearing.encoder or "cepstra"),
            "written words heard by": "the transcriber" if hearing.symbols else "their examples",
        }
    )


def _hearing(step: Step, heard: Heard, recordings: Mapping[str, audio.UtteranceAudio]) -> "Hearing":
    from unwritten_models.speech.search.indexing import Hearing

    def samples(name: str) -> Samples:
        return audio.samples(step, heard.segments, recordings[name])

    if not (encoded := heard.encoded):
        return Hearing(samples, lambda name: spectral_rows(log_mel(samples(name))))
    readers = encoded_readers(step, encoded)
    return Hearing(samples, lambda name: readers[name](), encoder_record(step, encoded))


def _with_transcriber(hearing: "Hearing", folder: Path, read: Callable[[str], Floats]) -> "Hearing":
    from unwritten_models.speech.transcription.transcriber import Transcriber

    transcriber = Transcriber.load(folder)
    return replace(
        hearing,
        letters=lambda name: transcriber.letter_log_probs(read(name)),
        symbols=transcriber.symbols,
    )


def _timed(words: Sequence[WrittenWord], letters: Sequence[Interval]) -> list[TimedWord]:
    """`letters` has all the letters of the words, or none."""
    edges_s = [(letter.start_s, letter.end_s) for letter in letters]
    timed = []
    first = 0
    for word in words:
        timed.append(TimedWord(word.letters, edges_s[first : first + len(word.letters)]))
        first += len(word.letters)
    return timed
