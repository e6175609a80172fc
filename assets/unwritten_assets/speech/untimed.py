"""Finding the sentences of a corpus's untimed texts in their recordings."""

from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path, PurePosixPath

from unwritten_assets.common.corpus import MEDIA_READABLE, Corpus, CorpusFiles, with_digests
from unwritten_assets.engine.stage import Check, Outcome, Step, recipe
from unwritten_assets.speech.corpus import read_speech
from unwritten_assets.speech.found_sentences import FoundSentence, FoundSentences
from unwritten_corpus.corpora.speaker_channels import ChannelChoice, SpeakerChannels
from unwritten_corpus.errors import InputError
from unwritten_corpus.media.audio import AudioReader, log_mel, whole_log_mel
from unwritten_corpus.records import FRAMES_PER_S, Problem, Span, UntimedText, Utterance
from unwritten_corpus.spelling import Conventions, written_words
from unwritten_corpus.storage.digests import digest_of
from unwritten_corpus.text import fold, tidy

_VERSION = 1
_FOUND = Check("sentences_found", "Each sentence of an untimed text is heard in its recording.")
_BATCH_LETTERS = 40_000
"""About an hour of speech. Recordings teach each other in batches, which bounds the memory."""
_KNOWN_LETTERS = 20_000


@dataclass(frozen=True)
class _Spelt:
    """Some audio, and the letters of each word of each of its sentences."""

    item: Utterance
    sentences: list[list[tuple[str, ...]]]

    @property
    def n_letters(self) -> int:
        return sum(len(word) for words in self.sentences for word in words)

    @property
    def key(self) -> str:
        item = self.item
        return digest_of(item.digest, item.channel, item.start_s, item.end_s, self.sentences)


@recipe("corpus", makes=FoundSentences, version=_VERSION, checks=[_FOUND, MEDIA_READABLE])
def found_sentences(
    step: Step, files: CorpusFiles, *, corpus: Corpus, channel: ChannelChoice
) -> Outcome:
    """Where each sentence of an untimed text is in its recording.

    The aligner learns from those recordings, and from any utterances that have times already.
    """
    as_read = read_speech(corpus)
    root = corpus.source.root
    conventions = corpus.source.conventions
    channels = SpeakerChannels(channel, root)

    def spelt(item: Utterance, texts: Sequence[str]) -> _Spelt:
        [digested] = with_digests(step, root, [item])
        return _Spelt(digested, [_letters(text, conventions) for text in texts])

    written = {row.utterance_id: row.text for row in as_read.transcriptions}
    timed = (spelt(u, [written[u.id]]) for u in channels.utterances(as_read) if u.id in written)
    known = next(_batches(timed, _KNOWN_LETTERS), [])
    recordings = (
        spelt(
            Utterance(
                id=text.media, media=text.media, channel=channels.of(text.media, text.speaker)
            ),
            [sentence.text for sentence in text.sentences],
        )
        for text in as_read.untimed
    )
    answers: list[list[Span | None] | str] = []
    for batch in _batches(recordings, _BATCH_LETTERS):
        key = digest_of(_VERSION, [own.key for own in batch], [own.key for own in known])
        if not (spans := step.memo.get(key)):
            spans = _search(root, batch, known)
            if not any(isinstance(own, str) for own in spans):
                step.memo.put(key, spans)
        answers += spans

    rows: list[FoundSentence] = []
    problems = []
    taken = {fold(item.id) for item in as_read.utterances}
    for text, answer in zip(as_read.untimed, answers, strict=True):
        if isinstance(answer, str):
            problems.append(Problem(MEDIA_READABLE.name, text.media, answer))
            continue
        for number, (sentence, span) in enumerate(
            zip(text.sentences, answer, strict=True), start=1
        ):
            name = _free_id(text, number, taken)
            said = text.media, text.speaker, sentence.text, sentence.translation, sentence.gloss
            if span:
                rows.append(FoundSentence(name, *said, *(frame / FRAMES_PER_S for frame in span)))
            elif written_words(sentence.text, conventions):
                reason = f'"{sentence.text[:60]}", in {text.document}, is not heard in {text.media}'
                problems.append(Problem(_FOUND.name, name, reason))
                rows.append(FoundSentence(name, *said, None, None))
    step.write(FoundSentence, rows)
    n_unheard = sum(row.start_s is None for row in rows)
    return Outcome({"sentences found": len(rows) - n_unheard, "not found": n_unheard}, problems)


def _letters(text: str, conventions: Conventions) -> list[tuple[str, ...]]:
    return [word.letters for word in written_words(text, conventions)]


def _batches(spelt: Iterator[_Spelt], n_letters: int) -> Iterator[list[_Spelt]]:
    batch: list[_Spelt] = []
    n_held = 0
    for own in spelt:
        batch.append(own)
        n_held += own.n_letters
        if n_held >= n_letters:
            yield batch
            batch = []
            n_held = 0
    if batch:
        yield batch


def _search(
    root: Path, batch: Sequence[_Spelt], known: Sequence[_Spelt]
) -> list[list[Span | None] | str]:
    """For each recording, its sentences' frames or else why it cannot be read."""
    from unwritten_corpus.pauses import find_speech
    from unwritten_models.speech.forced.long_texts import LongRecording, find_by_training
    from unwritten_models.speech.forced.sentences import Transcribed

    utterances = []
    for channel in dict.fromkeys(own.item.channel for own in known):
        with closing(AudioReader(channel)) as reader:
            for own in (own for own in known if own.item.channel == channel):
                # audio_segments reports an utterance that does not decode.
                with suppress(InputError):
                    item = own.item
                    spectrum = log_mel(reader.read(root / item.media, item.start_s, item.end_s))
                    speech = tuple(find_speech(spectrum))
                    utterances.append(Transcribed(spectrum, speech, own.sentences[0]))

    recordings = []
    faults = {}
    for k, own in enumerate(batch):
        try:
            spectrum = whole_log_mel(root / own.item.media, own.item.channel)
            recordings.append(LongRecording.of(spectrum, own.sentences))
        except InputError as error:
            faults[k] = str(error)
    found = iter(find_by_training(recordings, utterances))
    return [faults.get(k) or next(found) for k in range(len(batch))]


def _free_id(text: UntimedText, number: int, taken: set[str]) -> str:
    """It goes by number, since the times move a little whenever the aligner learns more."""
    wanted = f"{tidy(str(PurePosixPath(text.media).with_suffix('')))}_{number:04}"
    names = (wanted if repeat == 1 else f"{wanted}_{repeat}" for repeat in count(1))
    name = next(name for name in names if fold(name) not in taken)
    taken.add(fold(name))
    return name
