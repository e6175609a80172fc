"""Users' text stays text in Dagster's Markdown, as a CommonMark parser reads it."""

from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from unwritten_assets.to_dagster.markdown import escape_markdown, markdown_table, unescape_markdown

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [*"\\`*_[]()<>#|~&!-+=.:; \n\t1aŋ", "![a](b)", "<b>", "&amp;", "    ", "---", "__"]
TEXTS = st.lists(st.sampled_from(PIECES), min_size=1).map("".join).filter(str.strip)


def shown(token):
    assert {child.type for child in token.children} == {"text"}
    return "".join(child.content for child in token.children)


@settings(max_examples=400)
@given(TEXTS)
@example("1. a")
@example("a\n===")
def test_any_text_is_shown_as_it_is(text):
    line = " ".join(text.split())
    opening, inline, _ = PARSER.parse(escape_markdown(text))
    assert opening.type == "paragraph_open" and shown(inline) == line
    assert unescape_markdown(escape_markdown(text)) == line
    cells = [t for t in PARSER.parse(markdown_table([["a", "b"], [text, "c"]])) if t.children]
    assert [shown(cell) for cell in cells] == ["a", "b", line, "c"]


def test_ordinary_names_stay_readable_in_a_runs_log():
    text = "story_001: /data/day-2/a.wav: not readable (no header)."
    assert escape_markdown(text) == text
