"""Which channel of its recording each utterance is heard on."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from unwritten_corpus.annotations.document import match
from unwritten_corpus.corpora.account import INPUTS_USED
from unwritten_corpus.media.sound_shapes import sound_shape
from unwritten_corpus.records import Problem, SpeechCorpus, Utterance

ChannelChoice = int | Mapping[str, int] | None
"""The project file's `channel`: one for all, one for each speaker or tier, or a mix."""


class SpeakerChannels:
    """Applies a choice to the recordings under `root`, and notes where it does not fit them."""

    def __init__(self, choice: ChannelChoice, root: Path) -> None:
        self._root = root
        self._by_pattern = choice if isinstance(choice, Mapping) else {}
        self._for_all = None if isinstance(choice, Mapping) else choice
        self._idle_patterns = dict.fromkeys(self._by_pattern)
        self._unmatched: dict[str, str] = {}

    def of(self, media: str, speaker: str, tier: str = "") -> int | None:
        """The channel of the first pattern that fits the speaker or their tier."""
        if not self._by_pattern:
            return self._for_all
        # A speaker is A to the pattern *@A in a format with no such tiers too.
        names = [name for name in (speaker, tier, speaker and f"@{speaker}") if name]
        fitting = (p for p in self._by_pattern if any(match(p, name) for name in names))
        if (pattern := next(fitting, None)) is not None:
            self._idle_patterns.pop(pattern, None)
        if self._is_mono(media):
            return None
        if pattern is None:
            self._unmatched.setdefault(speaker or tier or "with no name", media)
            return None
        return self._by_pattern[pattern]

    def utterances(self, corpus: SpeechCorpus) -> list[Utterance]:
        tiers = {placement.item_id: placement.tier for placement in corpus.placements}
        return [
            replace(item, channel=self.of(item.media, item.speaker, tiers.get(item.id, "")))
            for item in corpus.utterances
        ]

    def voices(self, media: str) -> dict[int | None, str]:
        """For a recording with no annotation: each channel to cut, and who speaks on it."""
        if not self._by_pattern or self._is_mono(media):
            return {self._for_all: ""}
        self._idle_patterns.clear()
        speakers: dict[int, list[str]] = {}
        for pattern, channel in self._by_pattern.items():
            speakers.setdefault(channel, []).append(pattern.rpartition("@")[2].strip("*?_- "))
        return {
            channel: names[0] if len({*names}) == 1 and names[0] else f"channel{channel}"
            for channel, names in speakers.items()
        }

    @property
    def problems(self) -> list[Problem]:
        unmatched = [
            Problem(
                INPUTS_USED,
                f"speaker {speaker}",
                f"fits no key of channel, and is heard on a mix of all channels, as in {media}",
            )
            for speaker, media in self._unmatched.items()
        ]
        idle = [
            Problem(INPUTS_USED, f'channel "{pattern}"', "gives no speaker or tier its channel")
            for pattern in self._idle_patterns
        ]
        return unmatched + idle

    def _is_mono(self, media: str) -> bool:
        shape = sound_shape(self._root / media)
        return shape is not None and shape.n_channels == 1
