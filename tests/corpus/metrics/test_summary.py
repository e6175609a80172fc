from unwritten_assets.speech.questions import alignment_questions, word_questions
from unwritten_corpus.metrics.bootstrap import Estimate
from unwritten_corpus.metrics.published import griko_best, griko_figures
from unwritten_corpus.metrics.scores import Entrant
from unwritten_corpus.metrics.summary import Measure, Question, summarise


def rows(metric, values):
    """`values` has each entrant's strict score, and its score by the paper's rules."""
    return [
        row
        for entrant, own in values.items()
        for protocol, value in zip(("strict", "paper"), own, strict=True)
        for row in entrant.rows(
            "all", protocol, {metric: Estimate(value, value - 1, value + 1)}, 330, 330
        )
    ]


def figures(shared):
    return griko_figures(path.stem for path in shared.glob("data/griko/all/wavs/*.wav"))


def test_we_stand_beside_the_papers_best_even_if_only_its_baseline_was_run(shared):
    values = {
        Entrant("bilingual-lexicon", "graphemes", default=True): (88.0, 91.5),
        Entrant("proportional", "graphemes"): (26.8, 44.9),
        Entrant("every-symbol", "graphemes"): (35.4, 42.3),
    }
    questions = word_questions(values, griko_best(figures(shared), "boundary_f"))
    (answer,) = summarise(rows("boundary_f", values), questions)
    assert "the strongest baseline, every-symbol: boundary F 88.0 against 35.4." in answer.sentence
    assert "91.5, ahead of the paper's best, 71.6 (dpseg; Boito et al. 2018" in answer.sentence
    strict, by_paper = ([(bar.role, bar.value) for bar in c.bars] for c in answer.charts)
    assert strict == [("ours", 88.0), ("baseline", 35.4)]
    assert by_paper == [("ours", 91.5), ("baseline", 44.9), ("paper", 71.6)]


def test_a_pretrained_system_is_marked_and_the_best_without_stands_beside_it(shared):
    values = {
        Entrant("word-hmm", "audio", default=True, pretrained="whisper"): (80, 81),
        Entrant("dtw-em", "audio"): (55, 53),
        Entrant("pause-aware", "audio"): (50, 51),
    }
    questions = alignment_questions(values, (), griko_best(figures(shared), "link_f"))
    (answer,) = summarise(rows("link_f", values), questions)
    assert "pretrained encoder whisper" in answer.sentence
    assert [(bar.label, bar.value) for bar in answer.charts[1].bars] == [
        ("word-hmm (ours, pretrained)", 81),
        ("dtw-em (ours, not pretrained)", 53),
        ("pause-aware (strongest baseline)", 51),
        ("dtw-em (the paper's best: Boito et al. 2018, Table 2)", 53.8),
    ]


def test_a_winning_baseline_and_a_narrow_lead_are_said_and_no_paper_is_cited_off_its_corpus():
    values = {
        Entrant("dpseg", "graphemes", default=True): (17.8, 30),
        Entrant("every-symbol", "graphemes"): (19.4, 28),
    }
    questions = word_questions(values, griko_best(griko_figures(["mine"]), "boundary_f"))
    (answer,) = summarise(rows("boundary_f", values), questions)
    assert answer.sentence == (
        "On 330 utterances, the baseline every-symbol is ahead of dpseg: boundary F 19.4 against "
        "17.8, but their 95% intervals overlap."
    )
    assert len(answer.charts) == 1


def test_of_error_rates_the_lowest_is_the_strongest():
    ours, weak, strong = (Entrant(name, "audio") for name in ("ours", "weak", "strong"))
    question = Question("Drafting", Measure("CER", "strict", "cer", "all"), ours, [weak, strong])
    (answer,) = summarise(rows("cer", {ours: (5, 0), weak: (90, 0), strong: (20, 0)}), [question])
    assert (
        "ours is ahead of the strongest baseline, strong: CER 5.0 against 20.0" in answer.sentence
    )
