"""A column of a table: what its name suggests, and what its cells hold."""

import difflib
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from unwritten_corpus.annotations.tier_roles import USUAL_NAMES
from unwritten_corpus.text import fold

MOST = 0.8
"""The share of a column's cells that must agree, since real tables have odd rows."""

_WORDS = {
    "start": "start begin beginning onset tmin xmin inicio comienzo debut anfang beginn "
    "inizio mulai начало 开始 開始 시작",
    "end": "end stop finish offset tmax xmax fin fim final ende fine selesai "
    "конец 结束 結束 終了 종료",
    "duration": "duration dur length len duracion duracao duree dauer durata",
    "times": "time times timestamp timecode tc span interval tiempo temps zeit tempo",
    "untimed": "date day year age x y char fecha datum lat lon lng latitude longitude snr",
    "split": "split splits partition subset",
    "video": "video clip mp4 film movie frames",
    "audio": "audio wav sound recording",
    "keypoints": "keypoints keypoint pose poses landmarks skeleton joints kps",
    "features": "features feature feats feat embeddings embedding",
    "gloss": "gloss glosses glosse glossen glosa orth",
    "media": "path file filename filepath media",
    "person": "speaker signer participant client spk consultant locuteur hablante sprecher",
    "id": "id name key utt uttid",
    "text": "sentence text caption subtitle",
    "translation": f"{USUAL_NAMES['translation']} english spanish french german portuguese tgt",
    "transcription": "transcription transcript transkription transcripcion orth orthography tx src",
}
_PREPOSITIONS = {"start": "from in von desde od de", "end": "to out bis hasta do"}
"""These name a time only on their own, or beside a word for time."""


@dataclass(frozen=True)
class TableColumn:
    place: int
    name: str
    cells: Sequence[str]

    @cached_property
    def words(self) -> list[str]:
        return words_of(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", self.name))

    @cached_property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    def is_called(self, role: str) -> bool:
        """Also as in `starttime`, and with a slip of the finger."""
        usual = words_of(_WORDS[role])
        stems = {re.sub(r"(time|ms|sec|frame)s?$", "", word) for word in self.words}
        if stems.union(self.words).intersection(usual):
            return True
        rest = [word for word in self.words if word not in ("time", "point", "tc", "ms", "s")]
        if len(rest) == 1 and rest[0] in _PREPOSITIONS.get(role, "").split():
            return True
        alike = difflib.get_close_matches("".join(self.words), [role], cutoff=0.8)
        return bool(alike) and len("".join(self.words)) >= len(role)

    def mostly(self, holds: Callable[[str], object]) -> bool:
        return sum(map(bool, map(holds, self.filled))) > MOST * len(self.filled)

    @property
    def is_distinct(self) -> bool:
        return len({*self.filled}) == len(self.cells)


def words_of(text: str) -> list[str]:
    """Folded, and without accents."""
    letters = unicodedata.normalize("NFD", fold(text))
    return re.findall(r"[^\W\d_]+", "".join(c for c in letters if not unicodedata.combining(c)))
