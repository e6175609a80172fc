"""The recordings of a SayMore project that are no sessions in the language."""

import re
from pathlib import Path

_NAMED_FOR_RECORDING = re.compile(r"(.+)\.\w{2,4}\.annotations", re.IGNORECASE)
_CONVERTED = re.compile("_StandardAudio$", re.IGNORECASE)
_NOT_SESSIONS = {
    r"[^/]*\.oralAnnotations\.\w+": "a session joined with its oral annotations",
    r"[^/]*_Annotations/[^/]*_Careful\.\w+": "careful speech",
    r"[^/]*_Annotations/[^/]*_Translation\.\w+": "a spoken translation",
    r"[^/]*\.\w+_Annotations": "a folder of careful speech and spoken translations",
    r"People/[^/]*/[^/]*_Consent[^/]*": "a speaker's consent",
}
_PATTERNS = {re.compile(f"/{end}$", re.IGNORECASE): what for end, what in _NOT_SESSIONS.items()}


def why_not_session(path: Path) -> str:
    """Empty for any other file or folder."""
    end = "/" + "/".join(path.parts[-3:])
    what = next((what for pattern, what in _PATTERNS.items() if pattern.search(end)), "")
    return what and f"is {what} from SayMore, which is not used"


def annotated_stem(document: Path) -> str:
    """The `X` of `X.wav.annotations.eaf`. Empty for any other name."""
    named = _NAMED_FOR_RECORDING.fullmatch(document.stem)
    return named[1] if named else ""


def source_stem(recording: Path) -> str:
    """SayMore annotates `X.mp4` through its copy `X_StandardAudio.wav`."""
    return _CONVERTED.sub("", recording.stem)
