"""The tiers on which exports show what was corrected, flagged and noted in the report."""

import math
from collections.abc import Iterable

from unwritten_assets.common.corpus import Corpus
from unwritten_assets.common.exports import Exported, ResultTier, Shown
from unwritten_corpus.corpora.corrections.review_files import TEXT_FIELDS
from unwritten_corpus.corpora.corrections.reviewed import is_in_place
from unwritten_corpus.text import tidy


def report_tiers(corpus: Corpus, items: Iterable[Exported]) -> list[ResultTier]:
    """The user's own tiers are left as they were typed. An unused correction is on none."""
    by_id = {own.item.id: own for own in items}
    labels: dict[str, dict[str, list[str]]] = {}
    for edit in corpus.edits():
        own = by_id.get(edit.item)
        text = tidy(edit.value)
        if not (own and text and is_in_place(edit, own.item, corpus.source.root)):
            continue
        used = {"transcription": own.transcription, "translation": own.item.translation}
        if edit.field not in TEXT_FIELDS:
            labels.setdefault("report-notes", {}).setdefault(edit.item, []).append(text)
        elif text == used[edit.field]:
            labels.setdefault(f"report-{edit.field}", {})[edit.item] = [text]
    return [
        ResultTier(
            name,
            {
                item: [Shown(item, name, 0, "; ".join(dict.fromkeys(texts)), 0, math.inf)]
                for item, texts in labels[name].items()
            },
        )
        for name in sorted(labels)
    ]
