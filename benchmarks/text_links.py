"""How well, and how fast, words are linked through the text.

    python benchmarks/text_links.py OUTPUT/CORPUS ANCHORS.tsv [--tuned-on REGEX]

The corpus needs `word_alignment`. ANCHORS.tsv has two columns: a word of the translations, and how
its counterpart starts. A word of five letters or more that is not listed stands for itself, as a
name does. An anchor counts where a sentence of three words or more has one such counterpart.
It is a hit if at least half of the time that is linked to it lies on that counterpart. `--tuned-on`
matches the recordings to report apart. A corpus with annotated times has `alignment_scores`.

Then simulated text is linked at growing sizes.
"""

import argparse
import re
import time
import unicodedata
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from unwritten_models.speech.text_links.model import SentencePair, link_words

MOVED_SHARE = 0.25
RARE_TOKENS = 4
SIZES = (2_000, 8_000, 32_000)


def plain(word: str) -> str:
    return "".join(filter(str.isalpha, unicodedata.normalize("NFD", word.lower())))


def anchors(folder: Path, listed: dict[str, str]) -> Iterator[dict[str, object]]:
    items = pd.read_parquet(folder / "utterances")
    timed = pd.read_parquet(folder / "forced_times").query("tier == 'word'")
    said: dict[str, list] = {name: [] for name in items.id}
    for word in timed.sort_values("start_s").itertuples():
        said[word.utterance_id].append(word)
    links: dict[tuple[str, int], list] = {}
    for link in pd.read_parquet(folder / "word_alignment").itertuples():
        links.setdefault((link.utterance_id, link.position), []).append(link)
    n_tokens = Counter(plain(word) for text in items.translation for word in text.split())

    for item in items.itertuples():
        meant = [plain(word) for word in item.translation.split()]
        words = said[item.id]
        for position, word in enumerate(meant):
            start = listed.get(word) or (word if len(word) >= 5 else "")
            matches = [k for k, own in enumerate(words) if plain(own.label).startswith(start)]
            if not start or len(matches) != 1 or len(words) < 3 or meant.count(word) != 1:
                continue
            [k] = matches
            spans = links.get((item.id, position), [])
            on_target_s = sum(
                max(min(s.end_s, words[k].end_s) - max(s.start_s, words[k].start_s), 0)
                for s in spans
            )
            shift = (position + 0.5) / len(meant) - (k + 0.5) / len(words)
            yield {
                "recording": item.media,
                "hit": bool(spans) and 2 * on_target_s >= sum(s.end_s - s.start_s for s in spans),
                "moved": abs(shift) >= MOVED_SHARE,
                "rare": n_tokens[word] < RARE_TOKENS,
            }


def report(title: str, rows: pd.DataFrame) -> None:
    kinds = {"all": rows, "moved": rows[rows.moved], "rare": rows[rows.rare]}
    print(title, *(f"{kind} {100 * k.hit.mean():.1f} of {len(k)}" for kind, k in kinds.items()))


def simulated(n_sentences: int) -> list[SentencePair]:
    """Zipfian stems, each with two of twenty suffixes, in an order that is drawn at random."""
    rng = np.random.default_rng(0)
    syllables = [consonant + vowel for consonant in "ptkmnslrwybdgfz" for vowel in "aeiou"]
    stems, meanings = (["".join(s) for s in rng.choice(syllables, (8_000, 3))] for _ in range(2))
    chances = 1 / np.arange(1, len(stems) + 1)
    drawn = rng.choice(len(stems), (n_sentences, 8), p=chances / chances.sum())
    pairs = []
    for row in drawn:
        words = (stems[k] + "".join(rng.choice(syllables[:20], 2)) for k in rng.permutation(row))
        pairs.append(SentencePair(tuple(words), tuple(meanings[k] for k in row)))
    return pairs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("anchors", type=Path)
    parser.add_argument("--tuned-on", type=re.compile)
    arguments = parser.parse_args()
    listed = {plain(a): plain(b) for a, b in pd.read_csv(arguments.anchors, sep="\t").to_numpy()}
    rows = pd.DataFrame(anchors(arguments.folder, listed))
    report("whole corpus:", rows)
    if arguments.tuned_on:
        is_tuned_on = rows.recording.str.match(arguments.tuned_on)
        report("tuned on:", rows[is_tuned_on])
        report("the rest:", rows[~is_tuned_on])

    link_words(simulated(10))
    for n_sentences in SIZES:
        pairs = simulated(n_sentences)
        start_s = time.process_time()
        link_words(pairs)
        cpu_s = time.process_time() - start_s
        print(f"{n_sentences:,} simulated sentences: {cpu_s:.1f} s of CPU")


if __name__ == "__main__":
    main()
