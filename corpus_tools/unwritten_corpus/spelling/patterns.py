"""The marks of the table as regular expressions."""

import regex

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
"""The scripts that put no spaces between words, for a character class."""

_AT_MOST = "{0,1000}+"  # Without a limit, brackets that never close take quadratic time.
_PLACEHOLDER = regex.compile("(TEXT|LABEL|NUMBER)")
_NUMBER = r"\d*[.,:]?\d+(?:[.,]\d*)?(?: ?s)?"
_OPENING = {")": "(", "]": "[", "}": "{", ">": "<"}


def mark_pattern(mark: str, name: str) -> str:
    """What a mark matches. The group `{name}_text` holds its TEXT."""
    parts = _PLACEHOLDER.split(mark.strip())
    pattern = regex.escape(parts[0])
    for placeholder, after in zip(parts[1::2], parts[2::2], strict=True):
        if placeholder == "NUMBER":
            pattern += _NUMBER
        else:
            inside = _up_to(after[0]) if after else r"\S+"
            pattern += f"(?P<{name}_text>{inside})" if placeholder == "TEXT" else inside
        pattern += regex.escape(after)
    return str(pattern)


def precedence(mark: str) -> tuple[int, bool]:
    """Sorts the more exact mark first: `((LABEL))`, then `(NUMBER)`, then `(LABEL)`."""
    return -len(_PLACEHOLDER.sub("", mark)), "TEXT" in mark or "LABEL" in mark


def has_placeholder(mark: str) -> bool:
    return bool(_PLACEHOLDER.search(mark))


def _up_to(end: str) -> str:
    """Text with no `end` in it, but for one that closes an inner bracket."""
    closing = regex.escape(end)
    if end not in _OPENING:
        return f"[^{closing}]{_AT_MOST}"
    opening = regex.escape(_OPENING[end])
    other = f"[^{opening}{closing}]"
    return f"(?:{opening}{other}*{closing}|{other}){_AT_MOST}"
