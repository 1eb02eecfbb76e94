import collections
import functools
import itertools
import json
import lzma

from hypothesis import given, settings
from hypothesis import strategies as st
from nltk.tokenize import punkt

from seg_jax.text.punkt import PARAMETERS, sentence_ends
from seg_jax.text.sentences import trimmed

WORDS = ["Dr", "e.g", "J", "U.S", "The", "the", "Smith", "However", "12", "3.5", "x-St", "No", "é"]
MARKS = [*".....?!,;:\"'()[]-*@&`\u201d\xab", "--", "...", ". ", ". ", " ", " ", "  "]


@functools.cache
def oracle():
    stored, parameters = json.loads(PARAMETERS.read_bytes()), punkt.PunktParameters()
    parameters.abbrev_types = set(stored["abbreviations"])
    parameters.collocations = {tuple(pair.split()) for pair in stored["collocations"]}
    parameters.sent_starters = set(stored["sentence_starters"])
    parameters.ortho_context = collections.defaultdict(int, stored["orthography"])
    return punkt.PunktSentenceTokenizer(parameters)


def check(paragraph):
    paragraph = paragraph.strip()
    edges = itertools.pairwise([0, *sentence_ends(paragraph), len(paragraph)])
    found = [paragraph[start:end] for start, end in trimmed(paragraph, edges)]
    assert found == [sentence.strip() for sentence in oracle().tokenize(paragraph)]


@settings(max_examples=1000)
@given(st.lists(st.sampled_from(WORDS + MARKS), min_size=4, max_size=20).map("".join))
def test_any_mix_of_words_and_marks_is_split_as_nltk_splits_it(paragraph):
    check(paragraph)


def test_real_articles_are_split_as_nltk_splits_them(real_data):
    with lzma.open(real_data / "wikipedia_en/validation.jsonl.xz") as file:
        for section in (section for line in file for section in json.loads(line)["sections"]):
            check(" ".join(section["text"].split()))
