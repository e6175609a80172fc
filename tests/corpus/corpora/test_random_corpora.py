"""However a corpus is edited, each annotated sentence is in the results or in a check."""

import os
import tempfile
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

from hypothesis import event, given, settings
from hypothesis import strategies as st

from helpers.field_corpora import BASELINES, project, write_eaf, write_textgrid, write_tone
from helpers.projects import build, failing, table, write_project
from unwritten_corpus.errors import InputError

STEMS = ["ZOOM0001", "zoom0001", "Leçon", unicodedata.normalize("NFD", "été"), "a b", "x.1"]
FOLDERS = ["", "day1", "day2", "day2/More"]
ENCODINGS = st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"])


@dataclass(frozen=True)
class Sentence:
    """`places` are the names under which a check may stand for it."""

    text: str
    recording: str
    places: tuple[str, ...]


def settle(folder, sentences, closed=None):
    """A corpus may stop only for a cause that it names. Otherwise nothing goes missing."""
    scandir = os.scandir

    def refusing(path="."):
        if closed and str(path) == str(closed):
            raise PermissionError(13, "Permission denied", str(path))
        return scandir(path)

    try:
        with patch.object(os, "scandir", refusing):
            build(folder, "field/utterances", "field/transcriptions")
    except InputError as error:
        event("stopped")
        return str(error)
    utterances = table(folder, "field/utterances").set_index("id")
    read = table(folder, "field/transcriptions").set_index("text").utterance_id
    named = {name for ids in failing(folder, "field/utterances").values() for name in ids}
    for sentence in sentences:
        if sentence.text in read.index:
            assert utterances.media[read[sentence.text]] == sentence.recording
        else:
            event("named")
            assert named.intersection(sentence.places), (sentence, named)
    return None


SESSIONS = st.lists(
    st.fixed_dictionaries(
        {
            "folder": st.sampled_from(FOLDERS),
            "stem": st.sampled_from(STEMS),
            "suffix": st.sampled_from([".eaf", ".EAF", ".TextGrid"]),
            "tier": st.sampled_from(["tx@A", "tx@A", "TX@B", "tx", "Transcription"]),
            "other_tier": st.sampled_from(["ft@old", "notes", "tx@C"]),
            "sound": st.sampled_from([".wav", ".WAV", ".flac", None]),
            "encoding": ENCODINGS,
            "is_cut_short": st.sampled_from([False, False, False, True]),
        }
    ),
    max_size=5,
    unique_by=lambda session: (session["folder"], session["stem"].lower()),
)


def write_session(corpus, number, session):
    stem, text = Path(session["folder"], session["stem"]).as_posix(), f"phrasé n{number}"
    path = corpus / f"{stem}{session['suffix']}"
    path.parent.mkdir(parents=True, exist_ok=True)
    tiers = {session["tier"]: [(0, 400, text)], session["other_tier"]: [(500, 900, f"{text} b")]}
    recording = f"{stem}{session['sound'] or '.wav'}"
    if session["sound"]:
        write_tone(corpus / recording, 1)
    if session["suffix"] == ".TextGrid":
        write_textgrid(path, tiers, 1000)
        path.write_bytes(path.read_text("utf-8").encode(session["encoding"]))
    else:
        write_eaf(path, tiers, {f"./{Path(recording).name}": 0})
    if session["is_cut_short"]:
        path.write_bytes(path.read_bytes()[:-60])
    name = path.relative_to(corpus).as_posix()
    return [
        Sentence(spans[0][2], recording, (name, f"tier {tier}")) for tier, spans in tiers.items()
    ]


@settings(max_examples=60)
@given(SESSIONS, st.sampled_from([None, None, None, "day1", "day2/More"]))
def test_folders_of_annotation_files(sessions, closed_name):
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary).resolve()
        write_tone(folder / "c/usual.wav", 1)
        write_eaf(folder / "c/usual.eaf", {"tx@A": [(0, 400, "usual")]})
        sentences = [Sentence("usual", "usual.wav", ())]
        for number, session in enumerate(sessions):
            sentences += write_session(folder / "c", number, session)
        write_project(folder, project("elan", "c", BASELINES, 'tiers.transcription = "tx@*"'))
        closed = closed_name and folder / "c" / closed_name
        stop = settle(folder, sentences, closed)
        if closed and closed.exists():
            assert str(closed) in stop
        else:
            assert stop is None


ROWS = st.lists(
    st.fixed_dictionaries(
        {
            "id": st.sampled_from(["1", "2", "3", "4", ""]),
            "stem": st.sampled_from(STEMS[1:]),
            "typed": st.sampled_from([str, str.upper, lambda name: name.removesuffix(".wav")]),
            "end": st.sampled_from(["0.9", "0.9", "0:00.9", "soon", ""]),
            "quote": st.sampled_from(["", "", '"']),
            "after": st.sampled_from(["\n", "\r\n", "\n\n"]),
        }
    ),
    max_size=6,
)
HEADERS = st.fixed_dictionaries(
    {
        "id": st.sampled_from(["id", "ID", "label"]),
        "audio": st.sampled_from(["audio", "Audio "]),
        "end": st.sampled_from(["end", "END", "end", "stop time"]),
        "transcription": st.just("transcription"),
        "note": st.sampled_from(["notes", "checked by"]),
    }
)


@settings(max_examples=60)
@given(ROWS, HEADERS, st.permutations(range(5)), st.sampled_from("\t|;,"), ENCODINGS)
def test_tables(rows, header, order, separator, encoding):
    usual = {"id": "0", "stem": "usual", "typed": str, "end": "0.8", "quote": "", "after": "\n"}
    with tempfile.TemporaryDirectory() as temporary:
        folder, sentences = Path(temporary).resolve(), []
        names = [header[role] for role in ("id", "audio", "end", "transcription", "note")]
        text = separator.join(names[k] for k in order) + "\n"
        for number, row in enumerate([usual, *rows]):
            recording = f"{row['stem']}.wav"
            write_tone(folder / "c" / recording, 1)
            quote, line = row["quote"] if separator in "|\t" else "", text.count("\n") + 1
            said = f"{quote}phrasé n{number}"
            sentences.append(Sentence(said, recording, (f"t.csv, line {line}",)))
            cells = row["id"], row["typed"](recording), row["end"], said, "fine"
            text += separator.join(cells[k] for k in order) + row["after"]
        (folder / "c/t.csv").write_bytes(unicodedata.normalize("NFC", text).encode(encoding))
        write_project(folder, project("table", "c/t.csv", BASELINES))
        stop = settle(folder, sentences)
        assert stop is None or 'end = "stop time"' in stop
