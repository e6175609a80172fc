"""`unwritten init` proposes what it can tell, and lists the choices where it cannot."""

import shutil
import tomllib

import numpy as np
import pytest

from helpers.field_corpora import write_eaf, write_packed, write_tone
from helpers.projects import command, edit
from unwritten_corpus.errors import InputError
from unwritten_corpus.simulated.shapes import write_shapes
from unwritten_corpus.simulated.voices import write_voices
from unwritten_pipelines.project import load_project

SPAN = [(0, 1000, 'say "a"')]
CUE = "1\n00:00:00,000 --> 00:00:00,500\nhello\n"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "My Corpús").mkdir()
    return tmp_path / "My Corpús"


def init(folder):
    """The corpus's table, and the file's text."""
    command("init", folder)
    text = (folder.parent / "unwritten.toml").read_text(encoding="utf-8")
    return tomllib.loads(text)["corpora"]["my-corpus"], text


@pytest.mark.parametrize(
    ("file", "tiers"),
    [
        ("komnzo_test.eaf", {"transcription": "tx", "translation": "ft"}),
        ("muyu_test.eaf", {"transcription": "tx@*", "translation": "ft@*"}),
        ("turkish.eaf", {"transcription": "P-Spch", "translation": "P-Trans"}),
        ("acoustic_corpus.TextGrid", {"words": "words"}),
        ("michaelandsickmichael_short_tg.TextGrid", None),
        ("sign_weather_001.eaf", None),
        ("sign_pdc_sample.eaf", None),
    ],
)
def test_tiers_of_real_files(folder, shared, file, tiers):
    shutil.copy(shared / "data/annotations" / file, folder)
    table, text = init(folder)
    assert table.get("tiers") == tiers
    assert ("CHOOSE" in text) == (tiers is None)


def test_two_translations_and_two_cameras_are_listed_and_not_guessed(folder):
    names = "Übersetzung_A", "Übersetzung_B", "Translation_A"
    write_eaf(folder / "s.eaf", dict.fromkeys(names, SPAN), {"s_a.mp4": 0, "s_b.mp4": 0})
    write_shapes(folder.parent / "shapes", 1)
    for name in "ab":
        shutil.copy(folder.parent / "shapes/clip000.mp4", folder / f"s_{name}.mp4")
    table, text = init(folder)
    assert table == {"format": "elan", "path": "My Corpús", "kind": "sign"}
    assert '# tiers.translation = "Übersetzung_*"' in text
    assert '# cameras."Übersetzung_B" = "*_b.mp4"' in text
    assert "no tier is chosen" in str(load_project(folder.parent).troubles["my-corpus"])
    edit(folder.parent / "unwritten.toml", '# tiers.translation = "Tr', 'tiers.translation = "Tr')
    assert "my-corpus/translations" in load_project(folder.parent).stages


def test_subtitled_video_with_sound_may_be_either_kind(folder):
    write_packed(folder / "a.mp4", np.zeros(16_000), 16_000, "aac", n_frames=25)
    (folder / "a.srt").write_text(CUE)
    table, text = init(folder)
    assert "kind" not in table and '# kind = "sign"\n# kind = "speech"' in text
    assert 'Set kind = "sign" or' in str(load_project(folder.parent).troubles["my-corpus"])


def test_two_formats_are_listed(folder):
    write_eaf(folder / "a.eaf", {"tx": SPAN})
    (folder / "a.srt").write_text(CUE)
    table, text = init(folder)
    assert not table and '# format = "elan"' in text and '# format = "subtitles"' in text


@pytest.mark.parametrize(("write", "format"), [(write_shapes, "table"), (write_voices, "griko")])
def test_tables_and_published_layouts(folder, write, format):
    write(folder, 2)
    assert init(folder)[0]["format"] == format
    assert "my-corpus/report" in load_project(folder.parent).stages


def test_inside_the_corpus_results_go_beside_it(folder, monkeypatch):
    write_tone(folder / "a.wav")
    monkeypatch.chdir(folder)
    command("init", ".")
    assert load_project(folder).store.root == folder.with_name("My Corpús-output")


def test_an_existing_project_file_is_left_alone(folder):
    write_tone(folder / "a.wav")
    (folder.parent / "unwritten.toml").write_text("# mine")
    with pytest.raises(InputError, match=r"(?s)exists already.*\[corpora.my-corpus\]"):
        command("init", folder)
    assert (folder.parent / "unwritten.toml").read_text() == "# mine"


def test_a_folder_with_no_corpus_is_refused(folder):
    with pytest.raises(InputError, match="holds no ELAN"):
        command("init", folder)


@pytest.mark.parametrize(
    ("names", "format"),
    [(["a.lab"], "text"), (["README.txt"], "elan"), (["a.txt", "a.srt"], "subtitles")],
)
def test_texts_make_a_corpus_only_if_they_are_what_the_recordings_have(folder, names, format):
    write_tone(folder / "a.wav", 1)
    for name in names:
        (folder / name).write_text(CUE if name.endswith("srt") else "nuka tali")
    assert init(folder)[0]["format"] == format
    assert "my-corpus/exports" in load_project(folder.parent).stages
