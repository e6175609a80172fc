"""What a recipe's parameters decide: its needs, its settings and its code version."""

from unwritten_assets.engine.handles import Asset, Chosen
from unwritten_assets.engine.stage import Graph, Outcome, plain, recipe


@recipe("group", makes=Asset, version=1)
def mixed(step, fixed, picked: Chosen[Asset], *, size, depth=1):
    return Outcome()


def stage_of(call):
    graph = Graph("corpus")
    return graph.stages[graph.add(call).name]


def test_needs_are_the_handles_among_the_arguments_and_only_chosen_ones_are_settings():
    nested = {Asset("a"): [None, Asset("b").of_corpus("other")], "again": Asset("a")}
    stage = stage_of(mixed(nested, Asset("c"), size=2))
    assert list(stage.input_keys.values()) == ["corpus/a", "other/b", "corpus/c"]
    assert plain(stage.settings) == {"picked": "c", "size": 2}


def test_a_setting_counts_in_the_code_version_unless_it_is_at_its_default():
    def version(**settings):
        return stage_of(mixed(None, Asset("c"), size=2, **settings)).code_version

    assert version() == version(depth=1) != version(depth=2)
