import json

import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st

from helpers.projects import command
from unwritten_corpus.errors import InputError
from unwritten_corpus.metrics.published import tspnet_figures
from unwritten_corpus.metrics.scores import Entrant
from unwritten_corpus.metrics.translation import PROTOCOLS, constant_sentence
from unwritten_corpus.metrics.translation_table import translation_table

WORDS = st.sampled_from(["später", "regen,", "και", "a", "Süd"])
SENTENCES = st.lists(WORDS, min_size=1, max_size=7).map(" ".join)


@pytest.mark.parametrize("dot", ["", "+dot"])
@pytest.mark.parametrize("name", ["constant", "gloss_nearest_train"])
def test_the_score_command_matches_the_authors_scripts(shared, name, dot):
    folder = shared / "oracles/translation"
    wanted = json.loads((folder / "scores.json").read_text())[name + dot]
    files = folder / f"test.{name}.txt", folder / "test.ref.txt"
    found = json.loads(command("score", *files, "--protocol", f"tspnet{dot}").output)
    assert [found[f"bleu{n}"] for n in (1, 2, 3, 4)] == pytest.approx(wanted["bleu1-4"], abs=1e-3)
    assert found["rouge_l"] == pytest.approx(wanted["rouge_l"], abs=1e-3)
    assert "smooth:none" in found["signature"]


@given(st.lists(st.tuples(SENTENCES | st.just(""), SENTENCES), min_size=1, max_size=5))
def test_the_default_protocol_is_sacrebleus(pairs):
    ours, theirs = zip(*pairs, strict=True)
    found = PROTOCOLS["sacrebleu"].score(ours, theirs)
    assert found["bleu4"] == pytest.approx(sacrebleu.corpus_bleu(ours, [theirs]).score)
    assert found["chrf"] == pytest.approx(sacrebleu.corpus_chrf(ours, [theirs]).score)


def test_rouge_l_keeps_words_whole_in_any_script():
    score = PROTOCOLS["sacrebleu"].score
    assert score(["και αύριο"], ["και αύριο"])["rouge_l"] == 100
    assert score(["später"], ["sp ter"])["rouge_l"] == 0
    assert score(["a c"], ["a b c d"])["rouge_l"] == pytest.approx(200 / 3)


@given(st.lists(SENTENCES, min_size=1, max_size=8))
def test_no_training_sentence_is_a_better_constant(training):
    def bleu(sentence):
        return sacrebleu.corpus_bleu([sentence] * len(training), [training], tokenize="none").score

    assert bleu(constant_sentence(training)) == pytest.approx(max(map(bleu, training)))


def test_an_empty_hypothesis_counts_and_unequal_files_are_refused(tmp_path):
    hyp, ref = tmp_path / "hyp", tmp_path / "ref"
    ref.write_text("a b\nc d\n\n")
    hyp.write_text("a b\n\n")
    assert json.loads(command("score", hyp, ref).output)["rouge_l"] == 50
    hyp.write_text("a b\n")
    with pytest.raises(InputError, match=r"hyp has 1 lines and .*ref has 2"):
        command("score", hyp, ref)


def test_the_table_tests_differences_and_counts_what_it_leaves_out():
    references = {str(k): f"the sun {k} shines on us" for k in range(21)}
    right = {name: text for name, text in references.items() if name != "0"}
    said = {
        Entrant("a", ""): right,
        Entrant("same", ""): right,
        Entrant("worse", ""): dict.fromkeys(right, "the sun"),
    }
    rows = translation_table(said, {"test": references})
    found = {(s.system, s.metric): s.value for s in rows if s.protocol == "sacrebleu"}
    assert (found["a", "items"], found["a", "left_out"]) == (20, 1)
    assert found["same", "bleu4_p_value"] == 1
    assert found["worse", "bleu4_p_value"] < 0.01


def test_the_published_figure_is_the_one_for_the_weights():
    joint = "joint", (8, 12, 16), True
    assert tspnet_figures("sign-tuned", *joint)["bleu4"] == 13.41
    assert tspnet_figures("kinetics", *joint) == {"bleu4": 11.23}
    assert tspnet_figures("simulated", *joint) == tspnet_figures("kinetics", "fc", *joint[1:]) == {}
