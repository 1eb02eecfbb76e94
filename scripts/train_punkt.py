"""Trains the parameters of the `builtin` sentence splitter, and compares it with NLTK's models.

    python scripts/train_punkt.py --train=CORPUS [--compare=CORPUS [--language=NAME] [--whole]]

The shipped seg_jax/text/punkt.json comes from the 3,483 training articles of the 2007 Wikipedia
Selection for Schools. It holds word statistics, and no text. --compare needs NLTK's punkt_tab.
"""

import argparse
import collections
import json
import re
from collections.abc import Iterator
from pathlib import Path

from nltk.tokenize import punkt

from seg_jax.data.corpus import read_entries
from seg_jax.text import sentences
from seg_jax.text.punkt import PARAMETERS

# Training alone misses even "Dr." and "St.".
ABBREVIATIONS = """
    mr mrs ms messrs dr prof rev hon st sr jr gen col maj capt lt sgt cpl adm cmdr gov sen rep pres
    mt mts ft rd ave blvd inc ltd co corp bros dept univ assn
    jan feb apr aug sep sept oct nov dec
    e.g i.e cf vs viz al approx ca a.m p.m a.d b.c u.s u.s.a u.k u.n d.c ph.d m.d b.a m.a
    calif fla conn mich minn okla tenn
"""
# These are words or end sentences too, so they are abbreviations only before a number.
BEFORE_NUMBERS = "no nos vol vols fig figs p pp op ch sec art eq mar jun jul est pop"
MIN_COUNT = 20  # Rarer words are left out, to keep the file small.


def paragraphs(corpus: Path, whole: bool = False) -> Iterator[str]:
    for article in read_entries([corpus], corpus):
        if whole:
            yield " ".join("".join(section.text for section in article.sections).split())
            continue
        for section in article.sections:
            yield from (article.paragraph_break or sentences.LINE_BREAK).split(section.text)


def train(corpus: Path) -> None:
    text = "\n\n".join(paragraphs(corpus))
    trainer = punkt.PunktTrainer()
    # Seeded first, so that the word after "Dr." is not counted as the start of a sentence.
    trainer.get_params().abbrev_types.update(ABBREVIATIONS.split())
    trainer.train(text)
    found = trainer.get_params()
    counts = collections.Counter(word.strip(".,;:()\"'") for word in text.lower().split())
    # Names open many sentences, but as starters they would cut "St. Louis" and "Dr. Watson".
    within = collections.Counter(map(str.lower, re.findall(r"(?<=[a-z,] )[A-Z]\w*", text)))
    starters = {word for word in found.sent_starters if within[word] < 0.05 * counts[word]}
    abbreviations = {word for word in found.abbrev_types if re.fullmatch(r"[a-z][a-z.]*", word)}
    collocations = found.collocations | {(word, "##number##") for word in BEFORE_NUMBERS.split()}
    parameters = {
        "abbreviations": sorted(abbreviations | set(ABBREVIATIONS.split())),
        "collocations": sorted(" ".join(pair) for pair in collocations),
        "sentence_starters": sorted(starters),
        "orthography": {
            word: flags
            for word, flags in sorted(found.ortho_context.items())
            if flags and (counts[word] >= MIN_COUNT or word == "##number##")
        },
    }
    PARAMETERS.write_text(json.dumps(parameters, separators=(",", ":")) + "\n")


def agreement(corpus: Path, language: str = "english", whole: bool = False) -> float:
    """The F1 between the sentence ends of `builtin` and NLTK's, paragraph by paragraph."""
    shared = total = 0
    for paragraph in paragraphs(corpus, whole):
        # Both always end a sentence at the paragraph's end, so that one is left out.
        ours, theirs = (
            {end for _, end in sentences.get_splitter(name)(paragraph, sentences.BLANK_LINE)[:-1]}
            for name in ("builtin", language)
        )
        shared += len(ours & theirs)
        total += len(ours) + len(theirs)
    return 2 * shared / total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--train", type=Path, help="English text; overwrites punkt.json")
    parser.add_argument("--compare", type=Path, help="other text")
    parser.add_argument("--language", default="english", help="the NLTK model for --compare")
    parser.add_argument(
        "--whole", action="store_true", help="join an article's lines, where each is a sentence"
    )
    arguments = parser.parse_args()
    if arguments.train:
        train(arguments.train)
    if arguments.compare:
        f1 = agreement(arguments.compare, arguments.language, arguments.whole)
        print(f"F1 against NLTK's model: {f1:.4f}")


if __name__ == "__main__":
    main()
