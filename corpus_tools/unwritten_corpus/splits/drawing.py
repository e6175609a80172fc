"""Which clips are trained on, which choose the checkpoint and which are the test."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from unwritten_corpus.errors import InputError, suggestion
from unwritten_corpus.records import SPLITS, Clip
from unwritten_corpus.storage.digests import digest_of

UNTRANSLATED = "untranslated"
"""The split of clips with no translation. They are translated, and not scored."""

_HELD_OUT_SHARE = 0.1

Group = list[str]
"""The ids of clips that belong in one split."""


@dataclass(frozen=True)
class Assignment:
    """The split that a clip is in."""

    clip_id: str
    """The clip's id."""
    split: str
    """train, dev or test."""
    left_out: str = ""
    """The reason why the clip cannot be used, or empty."""


def held_out_signers(
    clips: Sequence[Clip], dev_signers: Sequence[str], test_signers: Sequence[str]
) -> dict[str, str]:
    """The split of each signer who is named."""
    signers = {clip.signer for clip in clips}
    for signer in {*dev_signers, *test_signers} - signers:
        raise InputError(
            f'No clip has the signer "{signer}", who is to be held out. '
            + suggestion(signer, signers - {""})
        )
    return dict.fromkeys(dev_signers, "dev") | dict.fromkeys(test_signers, "test")


def final_split(clip: Clip, drawn: Mapping[str, str], signers: Mapping[str, str]) -> str:
    """Signers who are held out make up their split alone. Else the corpus's own split counts."""
    if not clip.translation:
        return UNTRANSLATED
    if clip.signer in signers:
        return signers[clip.signer]
    split = clip.split or drawn.get(clip.id, "train")
    return "train" if split in signers.values() else split


def draw_splits(
    recordings: Mapping[str, str],
    settled: Mapping[str, str],
    *,
    copies: Iterable[tuple[str, str]] = (),
    hints: Mapping[str, str] | None = None,
    wanted: Sequence[str] = ("test", "dev"),
    seed: int = 0,
) -> dict[str, str]:
    """A split for each clip of `recordings`, which names each clip's recording by its id.

    A `settled` clip stays where it is. A new one joins its recording, or else its copies, or else
    follows `hints`. Whole recordings then bring each of `wanted` near a tenth of the clips. A
    recording is divided only if one of `wanted` would otherwise be empty.
    """
    # Every command imports this module, and would wait a quarter of a second for scipy's.
    from scipy.cluster.hierarchy import DisjointSet

    pairs = [pair for pair in copies if pair[0] in recordings and pair[1] in recordings]
    firsts: dict[str, str] = {}
    neighbours = [(firsts.setdefault(name, clip), clip) for clip, name in recordings.items()]

    def groups(joined: Iterable[tuple[str, str]]) -> list[Group]:
        sets = DisjointSet(recordings)
        for one, other in joined:
            sets.merge(one, other)
        members = map(sorted, sets.subsets())
        return sorted(members, key=lambda ids: digest_of(seed, recordings[ids[0]], ids[0]))

    families = groups(pairs + neighbours)
    by_recording = groups(neighbours)
    takes = groups(pairs)
    draw = _Draw(recordings, settled, wanted)
    draw.follow(by_recording, settled)
    draw.follow(takes, settled)
    draw.share_divided_recordings(takes)
    draw.follow(families, dict(draw.splits))
    draw.follow(families, hints or {})
    draw.fill(families)
    draw.fill_empty(by_recording)
    draw.fill_empty(takes)
    return {clip: draw.splits.get(clip, "train") for clip in recordings}


class _Draw:
    """A draw under way. The clips that it never places are for training."""

    def __init__(
        self, recordings: Mapping[str, str], settled: Mapping[str, str], wanted: Sequence[str]
    ) -> None:
        self._recordings = recordings
        self._wanted = wanted
        self._target = _HELD_OUT_SHARE * len(recordings)
        self.splits = {clip: settled[clip] for clip in recordings if clip in settled}
        self._counts = Counter(self.splits.values())

    def follow(self, groups: Iterable[Group], known: Mapping[str, str]) -> None:
        """Where the known clips of a group have one split, give it to the others."""
        for group in groups:
            if len(known_splits := {known[clip] for clip in group if clip in known}) == 1:
                self._place(group, known_splits.pop())

    def share_divided_recordings(self, takes: Iterable[Group]) -> None:
        """New clips of a recording that is already divided go to the splits that it has."""
        present: dict[str, set[str]] = defaultdict(set)
        for clip, split in self.splits.items():
            present[self._recordings[clip]].add(split)
        for take in takes:
            if splits := present.get(self._recordings[take[0]]):
                self._place(take, self._in_need(take, splits) or min(splits, key=SPLITS.index))

    def fill(self, groups: Sequence[Group]) -> None:
        for group in self._free(groups):
            if split := self._in_need(group, self._wanted):
                self._place(group, split)
        self.fill_empty(groups)

    def fill_empty(self, groups: Sequence[Group]) -> None:
        """Give an empty split the smallest group, and more of its recording up to a tenth."""
        for split in (split for split in self._wanted if not self._counts[split]):
            free = sorted(self._free(groups), key=len)
            if free and not self._counts["train"]:
                free.pop()
            for group in free:
                is_alongside = self._recordings[group[0]] == self._recordings[free[0][0]]
                if group is free[0] or (is_alongside and self._in_need(group, [split])):
                    self._place(group, split)

    def _in_need(self, group: Group, among: Collection[str]) -> str | None:
        """The emptiest split that this group would bring nearer to a tenth."""
        short = [s for s in self._wanted if self._counts[s] + len(group) / 2 < self._target]
        return min((s for s in short if s in among), key=self._counts.__getitem__, default=None)

    def _free(self, groups: Iterable[Group]) -> list[Group]:
        return [group for group in groups if not any(clip in self.splits for clip in group)]

    def _place(self, group: Group, split: str) -> None:
        for clip in group:
            if clip not in self.splits:
                self.splits[clip] = split
                self._counts[split] += 1
