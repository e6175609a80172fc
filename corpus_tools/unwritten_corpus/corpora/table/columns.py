"""Which column of a table has which role: by the project's `columns`, or else by its name."""

import json
from collections.abc import Mapping
from dataclasses import replace

from unwritten_corpus.corpora.base import Source
from unwritten_corpus.corpora.rows import Places, place_of_column
from unwritten_corpus.corpora.table.column_roles import (
    ARRAY_ROLES,
    MEDIA_ROLES,
    Locate,
    likely_times_per_second,
    media_place,
    names_arrays,
    propose,
)
from unwritten_corpus.errors import InputError
from unwritten_corpus.media.kinds import is_array, kind_by_name, media_kind
from unwritten_corpus.tables.grids import Grid

ROLES = (
    *("id", "video", "audio", "start", "end", "duration"),
    *("transcription", "translation", "split", "signer", "speaker"),
    *("keypoints", "features", "crop", "gloss"),
)
_TIMES = {"start", "end", "duration"}
_RIVALS = ({"video", "audio"}, {"signer", "speaker"}, {"end", "duration"}, {*ARRAY_ROLES})


def checked_places(grid: Grid, source: Source, locate: Locate) -> Places:
    """An error, with the line to add, if a column that has no role may change the results."""
    places, closed = _settled(grid, source), _closed(source)
    if {"video", "audio"} <= places.keys():
        raise InputError(
            f'{grid.path}: has both a video and an audio column. Add columns.audio = "" to the '
            'project file if the language is signed, or columns.video = "" if it is spoken.'
        )
    if {*ARRAY_ROLES} <= places.keys():
        raise InputError(
            f'{grid.path}: has both a keypoints and a features column. Add columns.features = "" '
            'to the project file to learn from the keypoints, or else columns.keypoints = "".'
        )
    is_by_id = source.has_feature_folder and "id" in places and media_place(places) is None
    if is_by_id:
        # Each clip has a file of its own, so there is nothing for times to cut.
        places = {role: place for role, place in places.items() if role not in _TIMES}
        closed |= _TIMES
    doubts = {r: p for r, p in propose(grid, places, closed, None).items() if r not in places}
    if doubts or (media_place(places) is None and not is_by_id):
        raise _unmapped(grid, source, doubts, locate)
    if not source.times_per_second and (rate := likely_times_per_second(grid, places)):
        raise InputError(
            f"{grid.path}: its times seem not to be in seconds. Add how many make a second to the "
            f"project file:\n\n    times_per_second = {rate:g}"
        )
    return places


def with_proposal(grid: Grid, source: Source, locate: Locate) -> Source:
    """`source`, with the `columns` that its table seems to need."""
    settled = _settled(grid, source)
    places = propose(grid, settled, _closed(source), locate)
    media = media_place(places)
    if media is not None and media not in settled.values():
        name = grid.header[media]
        if kind_by_name(name) or is_array(name) or any(map(media_kind, locate(name))):
            raise InputError(f"{grid.path}: has no header. Add a first row that names its columns.")
    added = {role: grid.header[place] for role, place in places.items() if role not in settled}
    if added.get("gloss") == "gloss":
        del added["gloss"]
    given = {**source.columns, **added}
    return replace(
        source,
        columns={role: given[role] for role in ROLES if role in given},
        times_per_second=source.times_per_second or likely_times_per_second(grid, places),
    )


def columns_line(columns: Mapping[str, str]) -> str:
    pairs = (f"{role} = {json.dumps(name, ensure_ascii=False)}" for role, name in columns.items())
    return f"columns = {{ {', '.join(pairs)} }}"


def _settled(grid: Grid, source: Source) -> Places:
    places = {role: place_of_column(grid, name) for role, name in source.columns.items() if name}
    spoken_for = {*source.columns}.union(*(pair for pair in _RIVALS if pair & places.keys()))
    for role in (role for role in ROLES if role not in spoken_for and grid.places(role)):
        if (place := place_of_column(grid, role)) not in places.values():
            places[role] = place
    # Beside a recording, a column named "features" may well hold a linguist's notes.
    is_in_doubt = "features" not in source.columns and {"video", "audio"} & places.keys()
    if is_in_doubt and "features" in places and not names_arrays(grid, places["features"]):
        del places["features"]
    is_spoken = "audio" in places and "video" not in places
    is_sign = "video" in places or (not is_spoken and bool({*ARRAY_ROLES} & places.keys()))
    idle = {
        **dict.fromkeys(ARRAY_ROLES, is_spoken),
        "gloss": is_spoken or "translation" not in places,
        "crop": is_spoken or bool({*ARRAY_ROLES} & places.keys()),
        "duration": "end" in places or "start" not in places,
        "transcription": is_sign and "audio" not in places,
        "speaker": is_sign and "signer" in places,
        "signer": not is_sign and "speaker" in places,
    }
    return {role: place for role, place in places.items() if not idle.get(role)}


def _closed(source: Source) -> set[str]:
    """The roles that the project says no column has."""
    return {role for role, name in source.columns.items() if not name}


def _unmapped(grid: Grid, source: Source, doubts: Places, locate: Locate) -> InputError:
    columns = with_proposal(grid, source, locate).columns
    if doubts:
        guesses = (f'"{grid.header[place]}" may hold the {role}' for role, place in doubts.items())
        cause = f"{' and '.join(guesses)}. If so, put"
        denial = f'\n\nIf not, give "" for that role, as in {min(doubts, key=ROLES.index)} = "".'
    else:
        header = ", ".join(filter(None, grid.header))[:300]
        wanted = '"video" or "audio", nor "keypoints" or "features"'
        cause, denial = f"no column is named {wanted}. The header has {header}. Put", ""
        if not {*MEDIA_ROLES} & columns.keys():
            columns = {**columns, "audio": "NAME OF THE COLUMN"}
    line = columns_line(columns)
    return InputError(f"{grid.path}: {cause} this line in the project file:\n\n    {line}{denial}")
