"""A speech corpus's results for ELAN, Praat, a spreadsheet and Kaldi."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

import soundfile

from unwritten_assets.common.corpus import MEDIA_READABLE, Corpus, CorpusFiles, MediaMemo
from unwritten_assets.common.exports import Exported, Exporter, by_media
from unwritten_assets.common.report.tiers import report_tiers
from unwritten_assets.engine.handles import Asset, Chosen, assets_in
from unwritten_assets.engine.stage import Outcome, Step, recipe
from unwritten_assets.speech import audio, results
from unwritten_assets.speech.audio import AudioSegments
from unwritten_assets.speech.corpus import Transcriptions, Utterances, read_speech
from unwritten_assets.speech.drafts import Drafts, draft_record_tier, shown_drafts
from unwritten_assets.speech.export_records import record_tier
from unwritten_assets.speech.found_sentences import FoundSentence, FoundSentences
from unwritten_assets.speech.shown_tiers import Findings, review_tier, shown_tiers
from unwritten_corpus.annotations.export_record import WORDS
from unwritten_corpus.annotations.new_tiers import NewTier
from unwritten_corpus.annotations.unheard import Sentence, unheard_tier
from unwritten_corpus.corpora.gaps import with_gaps_placed
from unwritten_corpus.exports.kaldi import KaldiRecording, Segment, write_data_folder
from unwritten_corpus.media.audio import SAMPLE_RATE, AudioReader
from unwritten_corpus.media.sound_files import libsndfile_name
from unwritten_corpus.metrics.scores import subsets
from unwritten_corpus.progress import tracked
from unwritten_corpus.records import Utterance
from unwritten_corpus.storage.digests import file_digest
from unwritten_corpus.storage.files import atomically, file_stem, link

_KALDI_VERSION = 2


@recipe("exports", makes=Asset, version=5, absolute_paths=True, editable=True)
def exports(
    step: Step,
    files: CorpusFiles,
    found: FoundSentences | None,
    utterances: Utterances,
    segments: AudioSegments,
    transcriptions: Transcriptions | None,
    findings: Chosen[Findings],
    *,
    corpus: Corpus,
) -> Outcome:
    """Copies of your ELAN or Praat files, with word times, phones and links as new tiers.

    A recording that has no such file gets a new one. A file that you edit is never overwritten.
    """
    items = _usable(step, utterances, segments, transcriptions)
    as_read = with_gaps_placed(read_speech(corpus, step.read(found)), step.read(utterances))
    tiers = shown_tiers(step, segments, results.transcribed(step, transcriptions), findings)
    if transcriptions:
        words = next(tier for tier in tiers if tier.name == WORDS)
        tiers.append(review_tier(step, findings.review))
        tiers.append(draft_record_tier(step, findings.drafts))
        tiers.append(record_tier(items, words, as_read, corpus.source))
    tiers += report_tiers(corpus, items, as_read.problems)
    Exporter(step, corpus).write(items, as_read.placements, tiers, _unheard(step.read(found)))
    return Outcome({"from": ", ".join(asset.name for asset in assets_in(findings))})


@recipe("exports", makes=Asset, version=4, absolute_paths=True, editable=True)
def to_transcribe(
    step: Step, files: CorpusFiles, utterances: Utterances, drafts: Drafts | None, *, corpus: Corpus
) -> Outcome:
    """For each recording that nobody has annotated, an EAF cut at its pauses, with drafts."""
    as_read = read_speech(corpus)
    uncut = set(as_read.uncut)
    corrected = {row.utterance_id: row.text for row in as_read.transcriptions}
    cut = (item for item in step.read(utterances) if item.media in uncut)
    items = [
        Exported(
            item, (item.end_s or 0) - (item.start_s or 0), item.speaker, corrected.get(item.id, "")
        )
        for item in cut
    ]
    tiers = [*shown_drafts(step, drafts), draft_record_tier(step, drafts)]
    Exporter(step, corpus).write(items, (), tiers)
    return Outcome({"recordings": len(by_media(items))})


@recipe(
    "exports",
    makes=Asset,
    version=_KALDI_VERSION,
    checks=[MEDIA_READABLE],
    absolute_paths=True,
    editable=True,
)
def kaldi(
    step: Step,
    utterances: Utterances,
    segments: AudioSegments,
    transcriptions: Transcriptions | None,
    *,
    root: Path,
) -> Outcome:
    """Kaldi data folders for the whole corpus and each split, over 16 kHz mono recordings."""
    media = MediaMemo(step, root, _KALDI_VERSION)
    items = _usable(step, utterances, segments, transcriptions)
    groups = [*_by_channel(items, {item.id: item.channel for item in step.read(utterances)})]
    rows = {row.utterance_id: row for row in _rows(step, segments, groups, root, media)}
    for subset, names in subsets(step.read(utterances)).items():
        write_data_folder(step.folder / subset, [rows[name] for name in names if name in rows])
    return Outcome({"utterances": len(rows)}, media.problems)


def _unheard(found: Sequence[FoundSentence]) -> dict[str, NewTier]:
    """By recording."""
    sentences: dict[str, list[Sentence]] = {}
    for own in found:
        sentences.setdefault(own.media, []).append((own.text, own.start_s, own.end_s))
    return {media: unheard_tier(own) for media, own in sentences.items()}


def _usable(
    step: Step,
    utterances: Utterances,
    segments: AudioSegments,
    transcriptions: Transcriptions | None,
) -> list[Exported]:
    recordings = audio.recordings(step, segments)
    texts = results.transcribed(step, transcriptions)
    items = []
    for item in (item for item in step.read(utterances) if item.id in recordings):
        duration_s = recordings[item.id].duration_s
        if item.end_s is not None:
            # Whole samples may last a little longer than the annotation.
            duration_s = min(duration_s, item.end_s - (item.start_s or 0))
        items.append(Exported(item, duration_s, item.speaker, texts.get(item.id, "")))
    return items


def _by_channel(
    items: Sequence[Exported], channels: Mapping[str, int | None]
) -> Iterator[tuple[Utterance, list[Exported]]]:
    """To Kaldi, each channel that speakers are heard on is a recording with a name of its own."""
    for media, group in by_media(items).items():
        heard = dict.fromkeys(channels[exported.item.id] for exported in group)
        for channel in heard:
            name = f"{media}-channel{channel}" if channel and len(heard) > 1 else media
            whole = Utterance(id=name, media=media, digest=group[0].item.digest, channel=channel)
            yield whole, [exported for exported in group if channels[exported.item.id] == channel]


def _rows(
    step: Step,
    segments: AudioSegments,
    groups: Sequence[tuple[Utterance, list[Exported]]],
    root: Path,
    media: MediaMemo,
) -> Iterator[Segment]:
    recordings = audio.recordings(step, segments)

    def cached(whole: Utterance) -> Path:
        return step.cache / "audio" / f"whole-{media.key(whole)}.wav"

    def convert(whole: Utterance) -> dict[str, str]:
        with (
            closing(AudioReader(whole.channel)) as reader,
            atomically(cached(whole)) as draft,
            soundfile.SoundFile(libsndfile_name(draft), "w", SAMPLE_RATE, 1, "PCM_16") as file,
        ):
            for block in reader.minutes(root / whole.media):
                file.write(block)
        return {"wav": file_digest(cached(whole))}

    for whole, group in tracked(groups, "recordings converted"):
        name, first = whole.id, group[0].item
        if (first.start_s, first.end_s) == (None, None):
            wav = step.path(segments) / recordings[first.id].file
        else:
            wav = cached(whole)
            if not media.examine(whole, convert, partial(audio.is_sound, wav)):
                continue
        file = f"_audio/{file_stem(name)}.wav"
        link(wav, step.folder / file)
        length_s = soundfile.info(libsndfile_name(wav)).duration
        recording = KaldiRecording(name, step.published / file, length_s)
        for exported in group:
            item = exported.item
            span = exported.annotation(exported.transcription or "")
            times = span.start_s, min(span.end_s, recording.duration_s)
            yield Segment(item.id, recording, *times, exported.speaker, span.text, item.translation)
