"""The marks of the table as regular expressions."""

import regex

_PLACEHOLDER = regex.compile("(TEXT|LABEL|NUMBER)")
_NUMBER = r"\d*[.,:]?\d+(?:[.,]\d*)?(?: ?s)?"
_INNER_BRACKETS = r"\([^()]*\)|\[[^\[\]]*\]|<[^<>]*>"


def mark_pattern(mark: str, name: str) -> str:
    """What a mark matches. The group `{name}_text` holds its TEXT."""
    parts = _PLACEHOLDER.split(mark.strip())
    pattern = regex.escape(parts[0])
    for placeholder, after in zip(parts[1::2], parts[2::2], strict=True):
        if placeholder == "NUMBER":
            pattern += _NUMBER
        else:
            inside = rf"(?:{_INNER_BRACKETS}|[^{regex.escape(after[0])}])*+" if after else r"\S+"
            pattern += f"(?P<{name}_text>{inside})" if placeholder == "TEXT" else inside
        pattern += regex.escape(after)
    return str(pattern)


def precedence(mark: str) -> tuple[int, bool]:
    """Sorts the more exact mark first: `((LABEL))`, then `(NUMBER)`, then `(LABEL)`."""
    return -len(_PLACEHOLDER.sub("", mark)), "TEXT" in mark or "LABEL" in mark


def has_placeholder(mark: str) -> bool:
    return bool(_PLACEHOLDER.search(mark))
