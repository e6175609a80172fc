"""Which of a corpus's tiers are not read, and which files lack a tier that the others have."""

from unwritten_corpus.annotations.document import OUR_PREFIX, Document
from unwritten_corpus.annotations.export_record import RECORD, WORDS, our_tiers
from unwritten_corpus.corpora.account import Account
from unwritten_corpus.corpora.base import TierChoice
from unwritten_corpus.errors import InputError

_FILES_NAMED = 10


class TierAccount:
    def __init__(self, choice: TierChoice, account: Account) -> None:
        self._roles: dict[str, tuple[str, ...]] = {r: p for r, p in vars(choice).items() if p}
        self._account = account
        self._found_roles: set[str] = set()
        self._first_lack: dict[str, str] = {}
        self._unread: dict[str, dict[str, int]] = {}

    def add(self, document: Document) -> None:
        """For each file whose sentences are read."""
        name = self._account.name(document.path)
        picked = {role: document.pick(patterns) for role, patterns in self._roles.items()}
        read = {id(tier) for tiers in picked.values() for tier in tiers}
        unread = {
            label: len(tier.filled)
            for label, tier in zip(document.labels, document.tiers, strict=True)
            if tier.filled and id(tier) not in read and not tier.is_ours
        }
        exported = [tier for tier in our_tiers(document.tiers, WORDS) if id(tier) not in read]
        if exported and not our_tiers(document.tiers, RECORD):
            self._account.remark(
                name,
                f"has no tier {OUR_PREFIX}{RECORD}, which tells corrections from automatic times, "
                f"so {exported[0].name} is not read",
            )
        for label, count in unread.items():
            self._unread.setdefault(label, {})[name] = count
        for role, tiers in picked.items():
            if tiers:
                self._found_roles.add(role)
                continue
            lack = (
                f"{document.no_such_tier(self._roles[role])} Set tiers.{role} in the project file"
            )
            self._first_lack.setdefault(role, f"{document.path}: {lack}.")
            # The text may well be there, on a tier that this one file names otherwise.
            if unread and role in ("transcription", "translation"):
                self._account.set_aside(name, f"has no {role}, as {lack}, or rename the tier")

    def close(self) -> None:
        """A role that no file has is a mistake in the project file. Rare tiers are named first."""
        for role, message in self._first_lack.items():
            if role not in self._found_roles:
                raise InputError(message)
        for label, counts in sorted(self._unread.items(), key=lambda pair: len(pair[1])):
            files = ", ".join([*counts][:_FILES_NAMED])
            if len(counts) > _FILES_NAMED:
                files += f" and {len(counts) - _FILES_NAMED:,} more files"
            reason = f"no key of tiers picks it. It has {sum(counts.values()):,} annotations"
            self._account.remark(f"tier {label}", f"{reason} in {files}")
