"""Tiny corpora, and the things that people do to them. Each public method is one kind of edit."""

import csv
import os
import shutil
import struct
from contextlib import contextmanager

import numpy as np
from PIL import Image

from helpers.field_corpora import BASELINES, project, write_eaf, write_tone
from helpers.projects import SIGN, SPEECH, command, write_project
from unwritten_corpus.media.audio import read_audio, write_audio
from unwritten_corpus.media.video_writing import write_video
from unwritten_corpus.simulated.voices import write_voices

_WORDS = ("fox", "owl", "hen", "sees", "feeds", "today")
_VIDEO_BYTES = 20_000


@contextmanager
def unnoticed(path):
    """Rewrite a file in place so that its size and modification time stay the same."""
    before = path.stat()
    yield path
    assert path.stat().st_size == before.st_size
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def write_noise(path, seed, n_frames=8):
    """A video of coloured blocks. All are padded to one size."""
    blocks = np.random.default_rng(seed).integers(256, size=(n_frames, 2, 2, 3), dtype=np.uint8)
    write_video(path, (Image.fromarray(frame).resize((32, 32)) for frame in blocks))
    spare = _VIDEO_BYTES - path.stat().st_size
    with path.open("ab") as file:
        file.write(struct.pack(">I4s", spare, b"free").ljust(spare, b"\0"))


def write_story(root, subfolder="."):
    """An ELAN corpus named `field`, of one story. Returns its table for the project file."""
    write_tone(root / subfolder / "story.wav")
    tiers = {"tx": [(0, 1500, "kulo fi"), (2000, 3500, "misa sumo")]}
    tiers["ft"] = [(0, 1500, "fox greets"), (2000, 3500, "owl follows")]
    write_eaf(root / subfolder / "story.eaf", tiers, {"story.wav": 0})
    return project(
        "elan", root.name, 'tiers = { transcription = "tx", translation = "ft" }', BASELINES
    )


class _Corpus:
    def __init__(self, folder, rng):
        self.folder, self.rng, self.count = folder, rng, 0

    @classmethod
    def edits(cls):
        return [name for name in dir(cls) if name[0] != "_" and name != "edits"]

    def touch_media(self):
        self._media().touch()

    def delete_a_result(self):
        for folder in self._some("[!._]*/[!._]*"):
            shutil.rmtree(folder)

    def delete_a_table(self):
        for path in self._some("[!._]*/[!._]*/*.parquet"):
            path.unlink()

    def truncate_a_cache_file(self):
        for path in self._some(".cache/*/**/*.*"):
            os.truncate(path, path.stat().st_size // 2)

    def clean(self):
        command("clean", self.folder, "--models", "--yes")

    def _some(self, pattern):
        paths = sorted((self.folder / "output").glob(pattern))
        return self.rng.sample(paths, min(1, len(paths)))

    def _name(self):
        self.count += 1
        return f"{self.rng.choice('abc')}{self.count}"

    def _sentence(self):
        return " ".join(self.rng.sample(_WORDS, 3))


class Signs(_Corpus):
    """The first clip stays a sound training clip, so that every state can be built."""

    def __init__(self, folder, rng):
        super().__init__(folder, rng)
        self.root, self.rows, self.changed = folder / "shapes", [], {}
        self.root.mkdir(parents=True)
        for split in ("train", "train", "dev", "test"):
            self.add_item(split)
        write_project(folder, SIGN)

    def add_item(self, split=None):
        name, split = self._name(), split or self.rng.choice(["train", "dev", "test"])
        write_noise(self.root / f"{name}.mp4", self.rng.getrandbits(32))
        self.rows.append([name, f"{name}.mp4", self._sentence(), split])
        self._save()

    def delete_item(self):
        self.rows.remove(row := self._row())
        (self.root / row[1]).unlink()
        self._save()

    def rename_item(self):
        self._row()[0] = self._name()
        self._save()

    def rename_media(self):
        row = self._row()
        row[1] = (self.root / row[1]).rename(self.root / f"{self._name()}.mp4").name
        self._save()

    def swap_media(self):
        one, other, spare = self._media(), self._media(), self.root / "spare"
        if one != other:
            one.rename(spare), other.rename(one), spare.rename(other)

    def replace_media_unnoticed(self):
        with unnoticed(self._media()) as path:
            write_noise(path, self.rng.getrandbits(32))

    def damage_media(self):
        self._media().write_bytes(self.rng.randbytes(_VIDEO_BYTES))

    def correct_translation(self):
        self.rng.choice(self.rows)[2] = self._sentence()
        self._save()

    def change_split(self):
        row = self._row()
        row[3] = self.rng.choice([split for split in ("train", "dev", "test") if split != row[3]])
        self._save()

    def change_features(self):
        self._toggle({"frame_size = 32": "frame_size = 40", "stride = 8": "stride = 4"})

    def change_training(self):
        self._toggle({"3e-3": "1e-3", "epochs = 2": "epochs = 3", "beam = 2": "beam = 1"})

    def _toggle(self, changes):
        old = self.rng.choice([*changes])
        self.changed[old] = changes[old] if self.changed.get(old, old) == old else old
        text = SIGN
        for change in self.changed.items():
            assert change[0] in text
            text = text.replace(*change)
        write_project(self.folder, text)

    def _row(self):
        if len(self.rows) < 3:
            self.add_item()
        return self.rng.choice(self.rows[1:])

    def _media(self):
        return self.root / self._row()[1]

    def _save(self):
        with (self.root / "clips.csv").open("w", newline="") as file:
            csv.writer(file).writerows([["id", "video", "translation", "split"], *self.rows])


class Voices(_Corpus):
    """The first utterance keeps its audio, so that every state can be built."""

    def __init__(self, folder, rng):
        super().__init__(folder, rng)
        self.root, self.names = folder / "voices/all", []
        for _ in range(3):
            self.add_item()
        write_project(folder, SPEECH)

    def add_item(self):
        source = write_voices(self.folder / "new", 1, self.rng.getrandbits(32))
        self.names.append(name := self._name())
        for path in source.glob("all/*/u000.*"):
            (self.root / path.parent.name).mkdir(parents=True, exist_ok=True)
            path.rename(self.root / path.parent.name / f"{name}{path.suffix}")
        shutil.rmtree(source)

    def delete_item(self):
        self.names.remove(name := self._item())
        for path in self.root.glob(f"*/{name}.*"):
            path.unlink()

    def rename_item(self):
        old, new = self._item(), self._name()
        self.names[self.names.index(old)] = new
        for path in self.root.glob(f"*/{old}.*"):
            path.rename(path.with_stem(new))

    def replace_media_unnoticed(self):
        with unnoticed(self.root / f"wavs/{self.names[0]}.wav") as path:
            write_audio(path, np.roll(read_audio(path), 1600))

    def damage_media(self):
        self._media().write_bytes(b"no audio")

    def correct_translation(self):
        (self.root / f"translations/{self._item()}.words").write_text(self._sentence())

    def delete_annotation(self):
        tier = self.rng.choice(["translations", "transcriptions", "wav2gr", "silences"])
        for path in self.root.glob(f"{tier}/{self._item()}.*"):
            path.unlink()

    def correct_gold_time(self):
        path = self.root / self.rng.choice(["wav2gr", "wav2it"]) / f"{self.names[0]}.words"
        word, start, rest = path.read_text().split(maxsplit=2)
        path.write_text(f"{word} {int(start) ^ 4} {rest}")

    def change_seed(self):
        self.count += 1
        task = self.rng.choice(["words", "alignment"])
        write_project(self.folder, f"{SPEECH}{task}.seed = {self.count}\n")

    def _item(self):
        if len(self.names) < 3:
            self.add_item()
        return self.rng.choice(self.names[1:])

    def _media(self):
        return self.root / f"wavs/{self._item()}.wav"
