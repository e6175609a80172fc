"""A corpus with only sound and translations, from its table to its lexicon and exports."""

import pandas as pd
import pympi

from helpers.projects import build, table, write_project
from unwritten_corpus.simulated.voices import write_voices


def test_recurring_words_get_one_label_a_translation_and_a_confidence(tmp_path):
    voices = write_voices(tmp_path / "voices", 40) / "all"
    meant = {path.stem: path.read_text().strip() for path in (voices / "translations").iterdir()}
    rows = [f"{name},wavs/{name}.wav,{text}" for name, text in sorted(meant.items())]
    (voices / "t.csv").write_text("\n".join(["id,audio,translation", *rows]))
    write_project(tmp_path, '[corpora.own]\nformat = "table"\npath = "voices/all/t.csv"')
    build(tmp_path, "own/lexicon", "own/exports")

    lexicon = pd.read_csv(tmp_path / "output/own/lexicon/lexicon.csv", keep_default_na=False)
    assert not any(lexicon[lexicon["count"] == 1].translations)
    translated = lexicon[lexicon.translations != ""]
    likeliest = dict(zip(translated.word, translated.translations.str.split().str[0], strict=True))
    assert len({*likeliest.values()}) >= 12

    words = table(tmp_path, "own/words_word_types_audio").query("label != 'SIL'")
    right = []
    for word in words[words.label.isin(likeliest)].itertuples():
        lines = (voices / f"wav2it/{word.utterance_id}.words").read_text().splitlines()
        middle = 50 * (word.start_s + word.end_s)
        said = [text for text, a, b in map(str.split, lines) if int(a) <= middle < int(b)]
        right.append(said == [likeliest[word.label]])
    assert sum(right) / len(right) > 0.9

    export = pympi.Eaf(str(next((tmp_path / "output/own/exports").rglob("u000.eaf"))))
    first = words[words.utterance_id == "u000"]
    for name, wanted in (("", first.label), ("-confidence", first.confidence.map("{:.2f}".format))):
        spans = sorted(export.get_annotation_data_for_tier(f"unwritten-words{name}"))
        assert [span[2] for span in spans] == [*wanted]
