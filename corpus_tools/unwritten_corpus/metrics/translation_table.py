"""Several translators' scores in one table."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF
from sacrebleu.significance import PairedTest

from unwritten_corpus.metrics.bootstrap import Estimate, estimate
from unwritten_corpus.metrics.scores import Entrant, Score
from unwritten_corpus.metrics.translation import PROTOCOLS

Sentences = Mapping[str, str]
"""By clip id."""


def translation_table(
    said: Mapping[Entrant, Sentences], references: Mapping[str, Sentences], train_left_out: int = 0
) -> Iterator[Score]:
    """`references` is by subset. All systems are scored on the clips that they all translated.

    Every system but the first also gets the p-values of its difference from the first.
    """
    for subset, wanted in references.items():
        if not wanted:
            continue
        names = [name for name in wanted if all(name in sentences for sentences in said.values())]
        theirs = [wanted[name] for name in names]
        ours = {entrant: [sentences[name] for name in names] for entrant, sentences in said.items()}
        tests = paired_bootstrap([*ours.values()], theirs)
        for (entrant, hypotheses), p_values in zip(ours.items(), tests, strict=True):
            for name, protocol in PROTOCOLS.items():
                estimates = {}
                if names:
                    estimates = estimate(protocol.counts(hypotheses, theirs), protocol.aggregate)
                if name == "sacrebleu":
                    estimates |= p_values
                estimates["train_left_out"] = Estimate(train_left_out)
                yield from entrant.rows(subset, name, estimates, len(names), len(wanted))


def paired_bootstrap(
    systems: Sequence[Sequence[str]], references: Sequence[str]
) -> list[dict[str, Estimate]]:
    """sacreBLEU's test of each system against the first. One sentence is too few for it."""
    if len(references) < 2:
        return [{} for _ in systems]
    metrics = {"bleu4": BLEU(force=True), "chrf": CHRF()}
    named = [(str(k), hypotheses) for k, hypotheses in enumerate(systems)]
    _, results = PairedTest(named, metrics, [references], test_type="bs")()
    tested: list[dict[str, Estimate]] = [{} for _ in systems]
    columns: list[Any] = [values for name, values in results.items() if name != "System"]
    for metric, (first, *others) in zip(metrics, columns, strict=True):
        for p_values, result in zip(tested[1:], others, strict=True):
            # With no difference at all, sacreBLEU finds no resample beyond it, and says 0.001.
            p_values[f"{metric}_p_value"] = Estimate(
                1.0 if result.score == first.score else result.p_value
            )
    return tested
