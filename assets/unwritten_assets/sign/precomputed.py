"""Features that were computed elsewhere."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from unwritten_assets.common.corpus import MEDIA_READABLE, USABLE_ITEMS, none_usable
from unwritten_assets.engine.stage import Check, Outcome, Step, recipe
from unwritten_assets.sign.clips import Clips
from unwritten_assets.sign.features import Features, publish_features
from unwritten_assets.sign.given import GivenClips, are_recordings
from unwritten_corpus.errors import InputError
from unwritten_corpus.progress import tracked
from unwritten_corpus.records import Clip, Problem
from unwritten_corpus.storage.listing import relative_name
from unwritten_models.sign.features.feature_folders import FeatureFolder, require_spans
from unwritten_models.sign.features.precomputed import files_by_width, read_precomputed
from unwritten_models.sign.features.stored_inputs import GivenInputs

_VERSION = 2
_FILES_NAMED = 20

_FILES_USED = Check("feature_files_used", "Every file of features is a clip's. Others are named.")


@recipe(
    "features", makes=Features, version=_VERSION, checks=[MEDIA_READABLE, _FILES_USED, USABLE_ITEMS]
)
def precomputed_features(
    step: Step,
    clips: Clips,
    *,
    path: Path,
    widths: tuple[int, ...],
    stride: int,
    by_column: bool = False,
) -> Outcome:
    """Features that were computed elsewhere, read from .npy or .pt files.

    Where a clip has one file for all widths, the wider ones are means of its rows.
    """
    listed = step.read(clips)
    given = GivenClips(step, widths, stride, _VERSION)
    unused: list[Path] = []
    if by_column:
        files = {clip.id: path / clip.features for clip in listed}
        require_spans(path, _with_namesakes(files, widths, stride), widths, stride)
    else:
        files, unused = _look_up(FeatureFolder(path, listed, widths, stride), listed, given)
    if not (by_column and are_recordings(listed, lambda clip: clip.features)):
        listed = [replace(clip, start_s=None, end_s=None) for clip in listed]

    is_pooled = False
    for clip in tracked([clip for clip in listed if clip.id in files], "clips read"):
        paths = files_by_width(files[clip.id], widths, stride)
        is_pooled |= len(paths) < len(widths)
        read = partial(read_precomputed, paths, widths, stride, clip.start_s, clip.end_s)
        given.add(clip, paths, read)
    _keep_usual_dimension(given, files)
    GivenInputs(pooled=is_pooled).save(step.folder)
    problems = [*given.problems, *_named(unused, path)]
    problems += none_usable(given.stored, f"{path} has features for none of the clips")
    return publish_features(step, given.cache, given.stored, given.n_read, problems)


def _with_namesakes(files: Mapping[str, Path], widths: Sequence[int], stride: int) -> list[Path]:
    """One file of each folder, and those that are there of its name at the other widths."""
    examples = {file.parent: file for file in files.values() if file.is_file()}.values()
    others = (other for file in examples for other in files_by_width(file, widths, stride))
    return [*examples, *(other for other in others if other.parent.is_dir())]


def _look_up(
    folder: FeatureFolder, clips: Sequence[Clip], given: GivenClips
) -> tuple[dict[str, Path], list[Path]]:
    """Each clip's file, and the files of no clip. A clip that has none is set aside."""
    files = {}
    for clip in clips:
        try:
            files[clip.id] = folder.file_of(clip)
        except InputError as error:
            given.set_aside(clip.id, str(error))
    used = {*files.values()}
    return files, [file for file in folder.files if file not in used]


def _keep_usual_dimension(given: GivenClips, files: Mapping[str, Path]) -> None:
    for usual, _ in Counter(clip.dim for clip in given.stored).most_common(1):
        for odd in (clip for clip in given.stored if clip.dim != usual):
            reason = f"has {odd.dim} values a row, where most clips have {usual}"
            given.set_aside(odd.clip_id, f"{files[odd.clip_id]}: {reason}. Save it as [L, D].")
        given.stored = [clip for clip in given.stored if clip.dim == usual]


def _named(unused: Sequence[Path], root: Path) -> Iterator[Problem]:
    for file in unused[:_FILES_NAMED]:
        yield Problem(_FILES_USED.name, relative_name(file, root), "is named for no clip")
    if (n_more := len(unused) - _FILES_NAMED) > 0:
        yield Problem(_FILES_USED.name, "others", f"{n_more:,} more files are named for no clip")
