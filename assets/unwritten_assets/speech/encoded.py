"""The pretrained speech encoder, and its features of each utterance."""

import json
from functools import partial
from pathlib import Path

import numpy as np

from unwritten_assets.common import pictures
from unwritten_assets.engine.handles import Asset
from unwritten_assets.engine.stage import Outcome, Step, recipe
from unwritten_assets.speech.audio import AudioSegments, EncodedSpeech, EncodedUtterance, recordings
from unwritten_corpus.storage.files import file_stem, link
from unwritten_models.speech.encoders import extract
from unwritten_models.speech.encoders.pretrained import count_rows
from unwritten_models.speech.encoders.record import EncoderRecord, Named, find_encoder
from unwritten_models.speech.encoders.store import read_rows
from unwritten_models.speech.inputs import Encoded

_RECORD = "_encoder.json"
_SHOWN_FEATURES = 64


class ChosenEncoder(Asset):
    """Read by `encoder_record`. The weights stay in the hub's cache, or in the user's folder."""


@recipe("audio", makes=ChosenEncoder, version=1)
def speech_encoder(step: Step, *, named: Named, layers: tuple[int, ...]) -> Outcome:
    """Which pretrained network hears the speech, at which revision. It is downloaded once."""
    record = find_encoder(named, layers)
    _write_record(step, record)
    return Outcome({"encoder": str(record), "revision": record.revision})


@recipe("audio", makes=EncodedSpeech, version=extract.VERSION, uses_device=True)
def encoded_speech(
    step: Step, segments: AudioSegments, encoder: ChosenEncoder, *, named: Named, ray: str | None
) -> Outcome:
    """The pretrained encoder's features, a row for each 20 ms. Only new sound is encoded."""
    record = encoder_record(step, encoder)
    sounds = {step.path(segments) / r.file: r for r in recordings(step, segments).values()}
    durations_s = {source: recording.duration_s for source, recording in sounds.items()}
    cached, n_encoded = extract.encode_missing(
        durations_s, record, named, step.cache / "encoded", step.memo, ray
    )
    listed = []
    for source, recording in sounds.items():
        file = f"_rows/{file_stem(recording.utterance_id)}.npz"
        link(cached[source], step.folder / file)
        listed.append(
            EncodedUtterance(recording.utterance_id, file, count_rows(recording.n_frames))
        )
    step.write(EncodedUtterance, listed)
    _write_record(step, record)

    source, shown = next(iter(sounds.items()))
    rows = read_rows(cached[source])
    liveliest = (rows - rows.mean(axis=0))[:, np.argsort(-rows.std(axis=0))[:_SHOWN_FEATURES]]
    picture = pictures.heat_map(
        shown.utterance_id, liveliest, shown.duration_s, "most varied features"
    )
    facts: dict[str, str | int] = {
        "encoder": str(record),
        "features": rows.shape[1],
        "utterances": len(listed),
        "utterances encoded": n_encoded,
    }
    return Outcome(facts, picture=picture)


def encoder_record(step: Step, asset: ChosenEncoder | EncodedSpeech) -> EncoderRecord:
    """What a model of these features must keep, to hear new sound in the same way."""
    return read_encoder_record(step.path(asset))


def read_encoder_record(folder: Path) -> EncoderRecord:
    return EncoderRecord.from_json(json.loads((folder / _RECORD).read_bytes()))


def encoded_readers(step: Step, asset: EncodedSpeech | None) -> dict[str, Encoded]:
    """For each utterance, a function that reads its `(rows, dim)` from disk."""
    if not asset:
        return {}
    folder = step.path(asset)
    return {row.utterance_id: partial(read_rows, folder / row.file) for row in step.read(asset)}


def _write_record(step: Step, record: EncoderRecord) -> None:
    text = json.dumps(record.to_json(), indent=1)
    (step.folder / _RECORD).write_text(f"{text}\n", "utf-8", newline="\n")
