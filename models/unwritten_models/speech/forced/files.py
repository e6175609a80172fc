"""A forced aligner on disk: JSON and plain arrays, so that opening one runs no code."""

import json
import zipfile
import zlib
from dataclasses import asdict
from pathlib import Path

import numpy as np

from unwritten_corpus.errors import InputError
from unwritten_corpus.spelling import Conventions
from unwritten_models.speech.forced.acoustics import Acoustics
from unwritten_models.speech.forced.confidence import Calibration
from unwritten_models.speech.forced.layout import Inventory
from unwritten_models.speech.forced.model import ForcedModel
from unwritten_models.speech.forced.sounds import N_FEATURES, N_SOUNDS
from unwritten_models.speech.hmm.codebooks import BOOK_SIZE, N_BOOKS, N_CODES, Codebooks
from unwritten_models.speech.hmm.state_counts import CountTables

DESCRIPTION = "aligner.json"
_ARRAYS = "aligner.npz"
_FORMAT = 1
"""Raise it when the files, or the features that the codebooks read, change."""


def save(folder: Path, model: ForcedModel, conventions: Conventions) -> None:
    """`conventions` go with it, so that a new text is spelt as the corpus was."""
    acoustics = model.acoustics
    description = {
        "format": _FORMAT,
        "conventions": asdict(conventions),
        "calibration": asdict(model.calibration),
        "pace": acoustics.pace,
        "letters": acoustics.inventory.letters,
        "states": acoustics.inventory.states,
    }
    (folder / DESCRIPTION).write_text(json.dumps(description) + "\n", "utf-8", newline="\n")
    np.savez(folder / _ARRAYS, **vars(acoustics.codebooks), **acoustics.tables._asdict())


def load(folder: Path) -> tuple[ForcedModel, Conventions]:
    try:
        description = json.loads((folder / DESCRIPTION).read_text("utf-8"))
        if description["format"] != _FORMAT:
            raise InputError(
                f"{folder}: this aligner has format {description['format']}, and this version of "
                f"Unwritten reads format {_FORMAT}. Use the version that made it, or fit it again."
            )
        with np.load(folder / _ARRAYS, allow_pickle=False) as arrays:
            codebooks = Codebooks(arrays["whiten"], arrays["centres"])
            tables = CountTables(*(arrays[name] for name in CountTables._fields))
        states, letters = (tuple(map(tuple, description[key])) for key in ("states", "letters"))
        inventory = Inventory(states, letters)
        acoustics = Acoustics(codebooks, inventory, tables, float(description["pace"]))
        _check_shapes(acoustics)
        written = description["conventions"]
        conventions = Conventions(
            tuple(written["alphabet"]), tuple(map(tuple, written["changes"])), written["keeps_case"]
        )
        return ForcedModel(acoustics, Calibration(**description["calibration"])), conventions
    except InputError:
        raise
    except (
        OSError,
        EOFError,
        ValueError,
        LookupError,
        TypeError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise InputError(
            f"{folder}: this aligner is damaged ({error}). Copy the whole folder, or fit it again."
        ) from None


def _check_shapes(acoustics: Acoustics) -> None:
    """Compiled code indexes these arrays, and checks no bounds."""
    n_states = 1 + len(acoustics.inventory.states)
    n_letters = N_SOUNDS + len(acoustics.inventory.letters)
    n_centres = min(acoustics.codebooks.centres.shape[1], BOOK_SIZE)
    shapes = [array.shape for array in (*vars(acoustics.codebooks).values(), *acoustics.tables)]
    if shapes != [
        (N_FEATURES, N_FEATURES),
        (N_BOOKS, n_centres, N_FEATURES),
        (N_CODES,),
        (n_states, N_CODES + 1),
        (n_letters, N_CODES + 1),
        (n_states,),
    ]:
        raise ValueError(f"{_ARRAYS} does not match {DESCRIPTION}")
