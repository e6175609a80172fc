"""A speech corpus's lexicon."""

from collections.abc import Mapping
from itertools import chain

from unwritten_assets.engine.handles import Asset, Chosen
from unwritten_assets.engine.stage import Outcome, Step, recipe
from unwritten_assets.speech import results
from unwritten_assets.speech.corpus import Utterances
from unwritten_assets.speech.gold import GraphemeWindows
from unwritten_assets.speech.results import Defaults
from unwritten_corpus.exports.lexicon import build_lexicon
from unwritten_corpus.records import Interval, Utterance
from unwritten_corpus.tables.sheets import write_sheet

_PREVIEW_ROWS = 12


@recipe("exports", makes=Asset, version=1, editable=True)
def lexicon(step: Step, utterances: Utterances, defaults: Chosen[Defaults]) -> Outcome:
    """Each discovered word with its count, likely translations and examples, as CSV."""
    items = {item.id: item for item in step.read(utterances)}
    texts = {name: item.translation for name, item in items.items()}
    links = results.links(step, defaults.aligners["audio"])
    rows: list[list[object]] = [["word", "input", "count", "translations", "examples"]]
    for source, segmenter in defaults.segmenters.items():
        words = results.words(step, segmenter, defaults.other(GraphemeWindows))
        tokens = chain.from_iterable(words.values())
        for entry in build_lexicon(tokens, texts, links):
            meanings = "; ".join(f"{word} ({dice:.2f})" for word, dice in entry.translations)
            places = "; ".join(_place(token, items) for token in entry.examples)
            rows.append([entry.word, source, entry.count, meanings, places])
    write_sheet(step.folder / "lexicon.csv", rows)
    preview = [[str(cell) for cell in row[:4]] for row in rows[: _PREVIEW_ROWS + 1]]
    return Outcome({"words": len(rows) - 1}, summary=preview)


def _place(token: Interval, items: Mapping[str, Utterance]) -> str:
    """The utterance and, if the word has times, where it is in the recording."""
    if token.start_s >= token.end_s or not (item := items.get(token.utterance_id)):
        return token.utterance_id
    zero_s = item.start_s or 0
    return f"{item.id} ({zero_s + token.start_s:.2f}–{zero_s + token.end_s:.2f} s)"
