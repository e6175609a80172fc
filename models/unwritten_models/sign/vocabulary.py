"""Subwords for the translations: learned from training text, or pretrained with vectors."""

import io
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import sentencepiece
from numpy.typing import NDArray

from unwritten_corpus.errors import InputError
from unwritten_corpus.storage.parquet import column_matrix, vector_column

FINAL_STOP = " ."

_FEW_WORDS = 500
_LETTERS_PER_PIECE = 400
_WORD_START = "▁"
_MODEL = "_sentencepiece.model"
_PIECES = "pieces.parquet"


@dataclass(frozen=True)
class Vocabulary:
    """The pieces that the training text uses, with their counts. A model can say no others.

    `vectors` has a row for each piece, which is NaN where the pretrained file has none.
    """

    model: bytes
    counts: dict[str, int]
    vectors: NDArray[np.float32] | None = None

    def split(self, sentences: Sequence[str]) -> list[list[str]]:
        processor = sentencepiece.SentencePieceProcessor(model_proto=self.model)
        return list(processor.encode(list(sentences), out_type=str, num_threads=1))

    def save(self, folder: Path) -> None:
        (folder / _MODEL).write_bytes(self.model)
        columns = {"piece": list(self.counts), "count": list(self.counts.values())}
        vectors = {} if self.vectors is None else {"vector": vector_column(self.vectors)}
        pq.write_table(pa.table(columns | vectors), folder / _PIECES)

    @classmethod
    def load(cls, folder: Path) -> "Vocabulary":
        table = pq.ParquetFile(folder / _PIECES).read()
        counts = dict(zip(table["piece"].to_pylist(), table["count"].to_pylist(), strict=True))
        vectors = column_matrix(table["vector"]) if "vector" in table.column_names else None
        return cls((folder / _MODEL).read_bytes(), counts, vectors)


def join(pieces: Iterable[str]) -> str:
    return " ".join("".join(pieces).replace(_WORD_START, " ").split())


def with_final_stops(sentences: Sequence[str]) -> list[str]:
    """Each with " ." after it, as the TSPNet authors' targets have, unless most have their own."""
    n_stopped = sum(sentence.endswith((".", "?", "!", "。")) for sentence in sentences)
    stop = "" if 2 * n_stopped > len(sentences) else FINAL_STOP
    return [sentence + stop for sentence in sentences]


def suited_vocabulary(sentences: Sequence[str], names_signs: bool) -> Vocabulary:
    """Whole words where they name signs or are few and recur, and else pieces that each recur."""
    words = Counter(word for sentence in sentences for word in sentence.split())
    are_few = len(words) <= min(_FEW_WORDS, words.total() / 2)
    n_letters = sum(map(len, sentences))
    if names_signs or are_few:
        # Room for every letter, and for every step from the letters to a word.
        return learn_vocabulary(sentences, 3 * sum(map(len, words)) + 4, whole_words=True)
    return learn_vocabulary(sentences, int(np.clip(n_letters / _LETTERS_PER_PIECE, 300, 8000)))


def learn_vocabulary(sentences: Sequence[str], size: int, whole_words: bool = False) -> Vocabulary:
    """Byte-pair pieces, `size` at most unless the text has more letters. No text is normalised.

    With `whole_words`, a piece may span letters, digits and marks, as the gloss IX-1P does.
    """
    model = io.BytesIO()
    unbroken: dict[str, Any] = {
        "split_by_unicode_script": False,
        "split_by_number": False,
        "max_sentencepiece_length": 64,
    }
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(sorted(sentences)),
        model_writer=model,
        model_type="bpe",
        vocab_size=max(size, len(set("".join(sentences))) + 4),
        hard_vocab_limit=False,
        character_coverage=1.0,
        normalization_rule_name="identity",
        num_threads=1,
        minloglevel=2,
        **(unbroken if whole_words else {}),
    )
    return _counted(model.getvalue(), sentences)


def pretrained_vocabulary(
    sentences: Sequence[str], model: Path, vectors: Path | None
) -> Vocabulary:
    """From a SentencePiece model and word2vec vectors (`.bin` or `.txt`), as BPEmb has them."""
    try:
        vocabulary = _counted(model.read_bytes(), sentences)
    except (OSError, RuntimeError) as error:
        raise InputError(f"{model}: not readable as a SentencePiece model ({error}).") from error
    if vectors is None:
        return vocabulary
    try:
        known, dim = _read_word2vec(vectors, vocabulary.counts)
    except (OSError, ValueError) as error:
        raise InputError(
            f"{vectors}: not readable as word2vec vectors ({error}). "
            "Unpack BPEmb's archive and name the .w2v.bin or .w2v.txt file."
        ) from error
    if not known:
        raise InputError(f"{vectors}: has a vector for none of the pieces of {model.name}.")
    rows = [known.get(piece, np.full(dim, np.nan)) for piece in vocabulary.counts]
    return Vocabulary(vocabulary.model, vocabulary.counts, np.array(rows, dtype=np.float32))


def _counted(model: bytes, sentences: Sequence[str]) -> Vocabulary:
    counts = Counter(piece for pieces in Vocabulary(model, {}).split(sentences) for piece in pieces)
    return Vocabulary(model, dict(sorted(counts.items(), key=lambda item: (-item[1], item[0]))))


def _read_word2vec(
    path: Path, wanted: dict[str, int]
) -> tuple[dict[str, NDArray[np.float32]], int]:
    vectors = {}
    with path.open("rb") as file:
        n_rows, dim = map(int, file.readline(100).split())
        for _ in range(n_rows):
            piece = bytearray()
            while (byte := file.read(1)) not in (b" ", b""):
                piece += byte
            if path.suffix.lower() == ".bin":
                vector = np.frombuffer(file.read(4 * dim), dtype="<f4")
            else:
                vector = np.array(file.readline().split(), dtype=np.float32)
            if len(vector) != dim:
                raise ValueError(f"a vector has {len(vector)} values instead of {dim}")
            if (name := piece.decode().strip("\n")) in wanted:
                vectors[name] = vector
    return vectors, dim
