"""A translation score table in words: whether the model does better than its baselines."""

from collections.abc import Iterable, Mapping

from unwritten_corpus.metrics.scores import Entrant, Score
from unwritten_corpus.metrics.translation import TITLES
from unwritten_corpus.metrics.translation_table import (
    MAIN_PROTOCOL,
    UNSEEN,
    Contest,
    merit,
    strongest,
)

_SIGNIFICANT = 0.05
_COPIED_MARGIN = 20
"""Points by which the outputs may be training sentences more often than the references are."""

_Table = Mapping[Entrant, Mapping[str, float]]


def verdict(scores: Iterable[Score], model: Entrant, contest: Contest, subset: str) -> str:
    """Empty if the subset has no scored clip."""
    tables: dict[str, dict[Entrant, dict[str, float]]] = {}
    for row in (row for row in scores if row.protocol == MAIN_PROTOCOL):
        entrant = Entrant(row.system, row.input, row.default)
        tables.setdefault(row.subset, {}).setdefault(entrant, {})[row.metric] = row.value
    n_clips = {name: round(table[model]["items"]) for name, table in tables.items()}
    if not n_clips.get(subset):
        return ""
    comparison = _comparison(tables[subset], model, contest)
    sentences = [f"On {n_clips[subset]:,} {subset} {_clips(n_clips[subset])}, {comparison}."]
    # An isolated sign is always named as in training, and one that training lacks cannot be.
    if subset != "test" or contest.headline == "accuracy":
        return sentences[0]
    n_unseen = n_clips.get(UNSEEN, 0)
    if not n_unseen:
        sentences.append("Every test sentence is also a training sentence.")
    elif n_unseen < n_clips[subset]:
        comparison = _comparison(tables[UNSEEN], model, contest)
        sentences.append(f"On the {n_unseen:,} whose sentence is not in training, {comparison}.")
    copied = tables[subset][model]["copied"]
    seen = 100 * (1 - n_unseen / n_clips[subset])
    if copied > seen + _COPIED_MARGIN:
        sentences.append(
            f"{copied:.0f}% of its outputs are training sentences, against {seen:.0f}% of the "
            "references, so it often recalls where it should translate."
        )
    return " ".join(sentences)


def _comparison(table: _Table, model: Entrant, contest: Contest) -> str:
    metric = contest.headline
    values = {entrant: own[metric] for entrant, own in table.items()}
    rival = strongest(values, contest.baselines, metric)
    ours, theirs = values[model], values[rival]
    lead = merit(metric, ours) - merit(metric, theirs)
    p_value = table[model].get("baseline_p_value")
    baseline = f"the baseline {rival.system}"
    if not lead:
        return f"{model.system} does no better than {baseline}: {TITLES[metric]} {ours:.1f}"
    if lead < 0:
        figures = f"{TITLES[metric]} {theirs:.1f} against {ours:.1f}"
        claim = f"{baseline} is ahead of {model.system}: {figures}"
    else:
        figures = f"{TITLES[metric]} {ours:.1f} against {theirs:.1f}"
        claim = f"{model.system} is ahead of the strongest baseline, {rival.system}: {figures}"
    if p_value is None:
        return f"{claim}, but so few clips show nothing for sure"
    if p_value >= _SIGNIFICANT:
        return f"{claim}, which may be chance (p = {p_value:.2f})"
    return f"{claim} (p = {p_value:.3f})"


def _clips(count: int) -> str:
    return "clip" if count == 1 else "clips"
