"""Small reports with one of everything, and the files that a report saves. All is simulated."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import soundfile

from helpers.field_corpora import project, write_eaf
from helpers.keypoints import moving_points
from helpers.projects import SIGN, TINY_MODEL, write_project
from unwritten_assets.engine.stage import Outcome
from unwritten_assets.speech.drafts import DraftedUtterance
from unwritten_assets.speech.transcriber import TriedUtterance
from unwritten_corpus.corpora import griko
from unwritten_corpus.corpora.base import Source
from unwritten_corpus.lexicon.entries import LikelyOccurrence
from unwritten_corpus.media.audio import SAMPLE_RATE, read_audio
from unwritten_corpus.records import RatedInterval, tier
from unwritten_corpus.simulated.shapes import write_shapes
from unwritten_corpus.simulated.voices import write_voices
from unwritten_pipelines.project import load_project

HOSTILE = "</script><script>document.title='run'</script> <img src=x> =1+1 tsá"
ARABIC = "الثَّعْلَبُ يَرَى البومة"

# The utterances of the dialogue, by their places in time. A and B speak in turn.
TIMED, OVERLAPPING, MISSPELT, UNTIMED, MARKED, FOREIGN, DRAFTED, LONG = range(8)
DRAFT = [("kulo", 0.9), ("sumu", 0.3), ("misa", 0.8)]
RELATIVES = "wawa-pi", "wawa-ta"

_START_MS, _LONG_REPEATS = 16_000, 9
_SYSTEMS = "alignment.systems = []\nwords.systems = []"
_TIERS = 'tiers = { transcription = "tx@*", translation = "ft@*", words = "words*"'


def write_speech_project(folder):
    """`field` is a dialogue and a second recording. `unspaced` has a script with no spaces.

    In `timed`, the user has timed every word, and marked the morphemes of two.
    """
    voices = write_voices(folder / "voices", 9)
    corpus = griko.read(Source(voices))
    words, links = tier(corpus.times, "word"), tier(corpus.times, "translation")
    said = [
        {
            "samples": read_audio(voices / item.media),
            "tx": " ".join(word.label for word in words[item.id]),
            "ft": item.translation,
            "words": [(w.start_s, w.end_s, w.label) for w in words[item.id]],
            "links": [(w.start_s, w.end_s, w.label) for w in links[item.id]],
        }
        for item in corpus.utterances
    ]
    _write_session(folder / "unspaced", "story", [_unspaced(own) for own in said[:3]])
    _write_session(folder / "timed", "story", [*map(_starting_with, RELATIVES, said)])
    first, second, *rest = said[OVERLAPPING]["words"]
    said[OVERLAPPING]["words"] = [(first[0], second[0] + 0.05, first[2]), second, *rest]
    first, second, *rest = said[MISSPELT]["words"]
    said[MISSPELT]["words"] = [first, (*second[:2], "zuzu"), *rest]
    for own in said[UNTIMED:8]:
        own.update(words=[], links=[])
    said[MARKED].update(tx="ọ̀rọ̀ ma’a ma", ft=HOSTILE)
    said[FOREIGN].update(tx=ARABIC)
    said[DRAFTED].update(tx="")
    long = said[LONG]
    long.update(samples=np.tile(long["samples"], _LONG_REPEATS))
    long.update(tx=" ".join([long["tx"]] * _LONG_REPEATS))
    _write_session(folder / "field", "dialogue", said[:8])
    _write_session(folder / "field", "story", said[8:])
    return write_project(
        folder,
        project("elan", "field", _TIERS + ', translation_words = "links*" }', _SYSTEMS)
        + project("elan", "unspaced", _TIERS + " }", _SYSTEMS, name="unspaced")
        + project("elan", "timed", _TIERS + " }", _SYSTEMS, name="timed"),
    )


def _starting_with(word, sentence):
    first, *rest = sentence["words"]
    words = [(*first[:2], word), *rest]
    return sentence | {"tx": " ".join(word for *_, word in words), "words": words, "links": []}


def _unspaced(sentence):
    def in_han(word):
        return "".join(chr(0x4E00 + ord(letter)) for letter in word)

    words = [(start_s, end_s, in_han(word)) for start_s, end_s, word in sentence["words"]]
    return sentence | {"tx": "".join(word for *_, word in words), "words": words, "links": []}


def _write_session(folder, name, sentences):
    pieces, tiers, now = [np.zeros(16 * _START_MS)], {}, _START_MS
    for k, own in enumerate(sentences):
        who, length = "AB"[k % 2], len(own["samples"]) // 16
        for role in ("tx", "ft"):
            tiers.setdefault(f"{role}@{who}", []).append((now, now + length, own[role]))
        for role in ("words", "links"):
            for n, (start_s, end_s, label) in enumerate(own[role]):
                span = now + round(1000 * start_s), now + round(1000 * end_s), label
                # On two tiers in turn, so that neighbours may overlap.
                tiers.setdefault(f"{role}{n % 2}@{who}", []).append(span)
        pieces += [own["samples"][: 16 * length], np.zeros(16 * 500)]
        now += length + 500
    folder.mkdir(exist_ok=True)
    soundfile.write(folder / f"{name}.wav", np.concatenate(pieces), SAMPLE_RATE)
    write_eaf(folder / f"{name}.eaf", tiers, {f"{name}.wav": 0})


def write_sign_project(folder):
    """`shapes` has video, and `points` a hand's keypoints."""
    write_shapes(folder / "shapes", 8)
    (folder / "points").mkdir()
    rows = ["id,keypoints,translation,split,signer"]
    for k in range(8):
        np.save(folder / f"points/{k}.npy", moving_points(k, n_frames=30, n_points=21))
        split = "train" if k < 6 else "test"
        rows.append(f"p{k},{k}.npy,the sign {k % 2} again,{split},{'AB'[k % 2]}")
    (folder / "points/clips.csv").write_text("\n".join(rows), encoding="utf-8")
    points = project("table", "points/clips.csv", name="points")
    return write_project(folder, SIGN + points + TINY_MODEL.format(name="points", epochs=1))


def build_reports(folder, *corpora):
    """Drafts and likely occurrences are planted: a few sentences teach a transcriber nothing."""
    loaded = load_project(folder)
    planted = {
        "field/drafts": _planted_drafts,
        "field/transcription_scores": _planted_held_out,
        "field/likely_occurrences": _planted_likely,
    }
    for stage in loaded.select(f"{name}/report" for name in corpora or loaded.corpora):
        if compute := planted.get(stage.key):
            stage = replace(stage, recipe=replace(stage.recipe, compute=compute))
        loaded.store.update(stage)
    return folder


def _untranscribed(step):
    field = step.published.parent
    everyone = {*pd.read_parquet(field / "utterances").id}
    return sorted(everyone - {*pd.read_parquet(field / "transcriptions").utterance_id})


def _planted_drafts(step, **_):
    names = _untranscribed(step)
    text = " ".join(word for word, _ in DRAFT)
    step.write(DraftedUtterance, [DraftedUtterance(name, text, 0.45) for name in names])
    words = [
        RatedInterval(name, "word", k, word, 0.2 + 0.3 * k, 0.5 + 0.3 * k, confidence)
        for name in names
        for k, (word, confidence) in enumerate(DRAFT)
    ]
    step.write(RatedInterval, words, "_words")
    return Outcome()


def _planted_held_out(step, **_):
    """The first three utterances are drafted with none, half and all of their letters left out."""
    field = step.published.parent
    written = pd.read_parquet(field / "transcriptions").sort_values("utterance_id")
    rows = [
        TriedUtterance(name, "sentences", text, text[: len(text) * (2 - k) // 2], 0.5)
        for k, (name, text) in enumerate(written[["utterance_id", "text"]].values[:3])
    ]
    step.write(TriedUtterance, rows, "_held_out")
    return Outcome()


def _planted_likely(step, **_):
    rows = [
        LikelyOccurrence("kulo", name, 0.2, 0.5, 0.87, "transcriber", "", "sumu misa")
        for name in _untranscribed(step)
    ]
    step.write(LikelyOccurrence, rows)
    return Outcome()


def saved_edit(root, item, field, value, was="", key="k", at="2025-01-01", replaces=()):
    """As the page saves an edit of `item`, a row of `utterances` or `clips`."""
    start_s, end_s = (None if t is None or np.isnan(t) else t for t in (item.start_s, item.end_s))
    place = {
        "media": item.media,
        "size": (root / item.media).stat().st_size,
        "start_s": start_s,
        "end_s": end_s,
        "speaker": getattr(item, "speaker", ""),
    }
    named = {"key": key, "item": item.id, "field": field, "value": value, "at": at}
    return named | {"was": [was], "replaces": [*replaces], "place": place}


def write_review(path, edits, corpus="field", **changes):
    file = {"format": "unwritten-review", "version": 1, "corpus": corpus, "recordings": []}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(file | {"edits": edits} | changes), encoding="utf-8")
    return path
