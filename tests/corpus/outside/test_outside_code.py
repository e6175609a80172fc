"""Finding, digesting and importing a user's own code."""

import os

import pytest

from helpers.projects import write_files
from unwritten_corpus.errors import InputError
from unwritten_corpus.outside import OutsideCode

PACKAGE = {
    "lab/__init__.py": "",
    "lab/entry.py": "from . import near\nimport beside\n\n"
    "def total():\n    from lab.deep.late import N\n    return near.N + beside.N + N\n",
    "lab/near.py": "N = 1\n",
    "lab/deep/late.py": "N = 1\n",
    "lab/unrelated.py": "N = 1\n",
    "beside.py": "N = 1\n",
}


@pytest.mark.parametrize("has_init", [True, False])
def test_an_edit_to_anything_imported_is_seen_and_used_in_the_same_process(tmp_path, has_init):
    write_files(tmp_path, PACKAGE)
    if not has_init:
        (tmp_path / "lab/__init__.py").unlink()
    code = OutsideCode.locate("lab.entry:total", tmp_path)
    assert code.load()() == 3
    (tmp_path / "lab/unrelated.py").write_text("N = 2\n")
    assert OutsideCode.locate(code, tmp_path).digest == code.digest
    for total, name in enumerate(["lab/near.py", "lab/deep/late.py", "beside.py"], start=4):
        # The same size and time, which Python's own cache would take for no change.
        before = (tmp_path / name).stat()
        (tmp_path / name).write_text("N = 2\n")
        os.utime(tmp_path / name, ns=(before.st_atime_ns, before.st_mtime_ns))
        with pytest.raises(InputError, match="changed since the project was read"):
            code.load()
        code = OutsideCode.locate(code, tmp_path)
        assert code.load()() == total


def test_two_projects_keep_their_own_modules_of_one_name(tmp_path):
    write_files(tmp_path, {"a/mine.py": "N = 1", "b/mine.py": "N = 2"})
    first, second = (OutsideCode.locate("mine:N", tmp_path / name) for name in "ab")
    assert [first.load(), second.load(), first.load()] == [1, 2, 1]


def test_an_installed_package_is_found_and_has_the_digest_of_its_source(tmp_path, monkeypatch):
    write_files(tmp_path, {"site/installed_lab/__init__.py": "N = 7"})
    monkeypatch.syspath_prepend(tmp_path / "site")
    installed = OutsideCode.locate("installed_lab:N", tmp_path)
    assert installed.load() == 7
    assert installed.digest == OutsideCode.locate(installed, tmp_path / "site").digest


def test_a_file_beside_the_project_does_not_replace_a_library(tmp_path):
    write_files(tmp_path, {"numpy.py": "1 / 0", "mine.py": "from numpy import pi"})
    assert OutsideCode.locate("mine:pi", tmp_path).load() > 3


@pytest.mark.parametrize(
    ("name", "source", "message"),
    [
        ("absent:f", "", "there is no module absent"),
        ("mine.py:", "", "module:name"),
        ("random:f", "", "one of Python's own"),
        ("mine:f", "\ndef f(:", r"mine.py, line 2: SyntaxError"),
        ("mine:f", "import nowhere", "mine:f cannot be imported at .*line 1: .*'nowhere'"),
        ("mine:f", "raise SystemExit(3)", "SystemExit: 3"),
        ("mine:f", "g = 1", "has no attribute 'f'"),
    ],
)
def test_code_that_cannot_be_loaded_says_why(tmp_path, name, source, message):
    write_files(tmp_path, {"mine.py": source, "random.py": ""})
    with pytest.raises(InputError, match=message):
        OutsideCode.locate(name, tmp_path).load()
