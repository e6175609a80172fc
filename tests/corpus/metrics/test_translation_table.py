import pytest
from scipy.stats import binomtest

from unwritten_corpus.metrics.scores import Entrant
from unwritten_corpus.metrics.summary import Measure, Question, summarise
from unwritten_corpus.metrics.translation import PROTOCOLS, TITLES
from unwritten_corpus.metrics.translation_table import Contest, translation_table

MODEL, NEAREST, CONSTANT = (Entrant(name, "") for name in ("model", "nearest", "constant"))


def sentences(n_right, n_clips=20):
    """The first `n_right` are the references, and the others are a training sentence."""
    return {str(k): f"the sun {k} shines" if k < n_right else "rain" for k in range(n_clips)}


def contested(model, nearest, headline="wer", n_clips=20, training=("rain",)):
    said = {MODEL: model, NEAREST: nearest, CONSTANT: sentences(0, n_clips)}
    contest = Contest(headline, [NEAREST, CONSTANT], training)
    references = {"test": sentences(n_clips, n_clips)}
    rows = [*translation_table(said, references, contest, {"sacrebleu": PROTOCOLS["sacrebleu"]})]
    found = {(row.system, row.subset, row.metric): row for row in rows}
    measure = Measure(TITLES[headline], "sacrebleu", headline, "test")
    question = Question("Translating", measure, MODEL, contest.baselines, noun="clip")
    return found, summarise(rows, [question])[0].sentence


def test_a_lead_is_tested_against_the_strongest_baseline_as_the_sign_test_would():
    found, words = contested(sentences(18), sentences(15), "accuracy")
    assert found["constant", "test", "accuracy_p_value"].value < 0.01
    exact = binomtest(3, 3).pvalue
    assert found["model", "test", "baseline_p_value"].value == pytest.approx(exact, abs=0.04)
    assert (
        "ahead of the strongest baseline, nearest: accuracy 90.0 against 75.0, which may" in words
    )
    accuracy = found["model", "test", "accuracy"]
    wilson = binomtest(18, 20).proportion_ci(method="wilson")
    assert (accuracy.low, accuracy.high) == pytest.approx((100 * wilson.low, 100 * wilson.high))


def test_the_words_say_when_a_baseline_wins_and_when_the_model_only_recalls():
    training = ["rain", *(f"The sun {k} shines." for k in range(8))]
    found, words = contested(sentences(8), sentences(18), training=training)
    assert "the baseline nearest is ahead of model: WER 10.0 against 60.0 (p = 0.00" in words
    assert "On the 12 whose sentence is not in training" in words
    assert "model often recalls" in words
    assert "100% of its outputs are training sentences, against 40% of the references" in words
    assert found["model", "test-unseen", "wer"].value == 100
    assert found["nearest", "test", "copied"].value == 50


def test_equal_systems_do_not_differ_and_what_one_lacks_is_left_out_for_all():
    found, words = contested(sentences(20, 19), sentences(20))
    assert [found["nearest", "test", metric].value for metric in ("items", "left_out")] == [19, 1]
    assert found["nearest", "test", "bleu4_p_value"].value == 1
    assert found["model", "test", "wer"].low is None
    assert "model does no better than the baseline nearest" in words


def test_a_handful_of_clips_gives_no_interval_and_no_p_value():
    found, words = contested(sentences(8, 9), sentences(1, 9), n_clips=9)
    assert not [key for key, row in found.items() if "p_value" in key[2] or row.low is not None]
    assert "so few clips" in words and "p =" not in words
    _, words = contested(sentences(0, 9), sentences(0, 9), n_clips=9)
    assert "recalls" not in words
