"""Making a search index. Beyond a sample to learn from, one utterance is in memory at a time."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from unwritten_corpus.media.audio import HOP, Samples
from unwritten_corpus.progress import tracked
from unwritten_corpus.records import Span
from unwritten_corpus.spelling import Conventions
from unwritten_corpus.storage.digests import digest_of
from unwritten_corpus.storage.parquet import write_records
from unwritten_models.speech.encoders.record import EncoderRecord
from unwritten_models.speech.search import index
from unwritten_models.speech.search.by_letters import as_costs
from unwritten_models.speech.search.by_sound import as_bytes
from unwritten_models.speech.search.by_text import TimedWord, Transcript
from unwritten_models.speech.search.examples import FILLER_SAMPLES, speech_rows
from unwritten_models.speech.search.hubs import Hubs
from unwritten_models.speech.search.index import IndexedUtterance
from unwritten_models.speech.search.space import Floats, Heard, SoundSpace, fit_space, halved
from unwritten_models.speech.search.spectra import SPECTRAL_WEIGHTS
from unwritten_models.speech.transcription.files import symbols_to_json
from unwritten_models.speech.transcription.symbols import Symbols

_SAMPLE_S = 20 * 60
_PIECE_SAMPLES = 100 * HOP


@dataclass(frozen=True)
class Searchable:
    """An utterance to index. `speech` is in frames of 10 ms."""

    name: str
    recording: str
    start_s: float
    duration_s: float
    words: Sequence[TimedWord]
    speech: Sequence[Span]
    is_silent: bool = False

    @property
    def is_spelt(self) -> bool:
        return bool(self.words) and all(word.letters for word in self.words)


@dataclass(frozen=True)
class Hearing:
    """Each function takes an utterance's name. Rows last 20 ms.

    `rows` are those of `encoder`, or with none those of `spectral_rows`. `letters` gives a
    transcriber's log-probabilities of `symbols`.
    """

    samples: Callable[[str], Samples]
    rows: Callable[[str], Floats]
    encoder: EncoderRecord | None = None
    letters: Callable[[str], Floats] | None = None
    symbols: Symbols | None = None


def write_index(
    folder: Path, corpus: Sequence[Searchable], hearing: Hearing, conventions: Conventions
) -> None:
    sample = _sample(corpus)
    space, hubs = _learn(sample, hearing)

    listed = []
    with (folder / index.SOUNDS).open("wb") as sounds, (folder / index.LETTERS).open("wb") as heard:
        for own in tracked(corpus, "utterances indexed"):
            n_sound_rows = n_letter_rows = 0
            if not own.is_silent:
                placed = space.place(_heard(own, hearing))
                sounds.write(as_bytes(placed, hubs.handicaps(placed)).tobytes())
                n_sound_rows = len(placed)
            if hearing.letters and not (own.is_silent or own.is_spelt):
                costs = as_costs(hearing.letters(own.name))
                heard.write(costs.tobytes())
                n_letter_rows = len(costs)
            place = own.name, own.recording, own.start_s, own.duration_s
            listed.append(IndexedUtterance(*place, own.is_spelt, n_sound_rows, n_letter_rows))
    write_records(folder / index.UTTERANCES, IndexedUtterance, listed)

    transcript = Transcript.of(own.words for own in corpus)
    np.savez(
        folder / index.ARRAYS,
        mean=space.mean,
        projection=space.projection,
        filler=_filler(sample if hearing.encoder else (), hearing),
        signs=np.frombuffer(transcript.signs.encode("utf-32-le"), "<u4"),
        edges_s=transcript.edges_s,
    )
    description = {
        "format": index.FORMAT,
        "conventions": asdict(conventions),
        "alphabet": transcript.alphabet,
        "encoder": hearing.encoder.to_json() if hearing.encoder else None,
        "symbols": symbols_to_json(hearing.symbols) if hearing.symbols else None,
    }
    (folder / index.DESCRIPTION).write_text(json.dumps(description), encoding="utf-8")


def _learn(sample: Sequence[Searchable], hearing: Hearing) -> tuple[SoundSpace, Hubs]:
    if not sample:  # All is silent, so neither will be used.
        nothing = np.zeros((1, 1), np.float32)
        return SoundSpace(nothing[0], nothing), Hubs(nothing)
    heard = [_heard(own, hearing) for own in sample]
    space = fit_space(heard, None if hearing.encoder else SPECTRAL_WEIGHTS)
    return space, Hubs.among(np.concatenate([space.place(own) for own in heard]))


def _heard(utterance: Searchable, hearing: Hearing) -> Heard:
    rows = halved(hearing.rows(utterance.name))
    return Heard(rows, speech_rows(utterance.speech, len(rows)))


def _sample(corpus: Sequence[Searchable]) -> list[Searchable]:
    """Drawn evenly, in an order that further utterances do not upset."""
    drawn = sorted((own for own in corpus if not own.is_silent), key=lambda o: digest_of(o.name))
    totals_s = np.cumsum([own.duration_s for own in drawn])
    return drawn[: np.searchsorted(totals_s, _SAMPLE_S) + 1]


def _filler(sample: Sequence[Searchable], hearing: Hearing) -> Samples:
    """Up to a second from each of several utterances, with a standard deviation of 1."""
    pieces = [np.zeros(0, np.float32)]
    for own in sample:
        if own.speech and sum(map(len, pieces)) < FILLER_SAMPLES:
            first, end = max(own.speech, key=lambda span: span[1] - span[0])
            piece = hearing.samples(own.name)[first * HOP : end * HOP][:_PIECE_SAMPLES]
            pieces.append(piece / max(piece.std(), 1e-6))
    return np.concatenate(pieces)[:FILLER_SAMPLES]
