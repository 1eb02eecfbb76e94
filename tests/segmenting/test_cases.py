"""Small texts that are easy to cut wrongly, with the shipped model."""

from pathlib import Path

import pytest

import seg_jax

CASES = Path(__file__).parents[1] / "cases/segment"


@pytest.fixture(scope="module")
def segmenter():
    return seg_jax.load()


@pytest.mark.parametrize(
    ("name", "options", "openings"),
    [
        ("hindi.txt", {"num_segments": 4}, ["नदी", "किसान", "रेलगाड़ी", "बच्चे"]),
        ("german_ordinal.txt", {"max_chars": 70}, ["Der Fluss", "Die Brücke"]),
        ("citation.txt", {"max_chars": 85}, ["The lease", "In Harlow"]),
        ("clause_numbers.txt", {"max_chars": 55}, ["5.2. The", "5.3. The", "5.4. The"]),
        ("numbered_headings.txt", {}, ["7. Payment.", "8. Termination.", "9. Pets."]),
        ("wrapped_heading.txt", {}, ["Sourdough", "Section 6.", "Section 7."]),
        ("news.txt", {}, ["HARBOUR"]),
        ("page_break.txt", {"max_chars": 100}, ["Wild yeasts", "Bacteria"]),
        ("code.rst", {}, ["Bread", ".. _rails:", "bees and wasps"]),
        ("page.html", {}, ["Bread", "Rails", "Bees"]),
        ("cue.srt", {"max_chars": 70}, ["The dough", "What we do", "Now let us"]),
        ("cue.vtt", {"max_chars": 60}, ["The dough", "What we do"]),
    ],
)
def test_the_segments_open_with_these_words(segmenter, name, options, openings):
    found = [segment.text for segment in segmenter.segment_file(CASES / name, **options)]
    assert len(found) == len(openings), found
    assert [text[: len(words)] for text, words in zip(found, openings, strict=True)] == openings


def test_text_without_punctuation_is_cut_near_its_changes_of_subject(segmenter):
    text = (CASES / "unpunctuated.txt").read_text()
    _, *found = (segment.start for segment in segmenter.segment(text, num_segments=3))
    assert found == pytest.approx([text.index("the first public"), text.index("honey")], abs=45)


@pytest.mark.parametrize(
    "title", ["Railways", "Chapter 2\nRailways", "How did the railways begin?"]
)
def test_a_guessed_heading_opens_a_segment_and_ranks_below_a_marked_one(segmenter, title):
    bread, rails = (
        "Sourdough needs a starter. Yeasts settle in it.",
        "The first line opened in 1825.",
    )
    text = f"{bread}\n\n{title}\n\n{rails} Its trains carried coal."
    assert segmenter.segment(text)[1].text.startswith(title)
    _, second = segmenter.segment(f"{text}\n\n# Coal\n\nThey carried more coal.", num_segments=2)
    assert second.text.startswith("# Coal")


def test_a_transcripts_segments_have_their_times(segmenter):
    found = segmenter.segment_file(CASES / "cue.srt", max_chars=70)
    assert (found[0].start_time, found[1].end_time, found[2].start_time) == (1, 5, 5)


def test_a_cut_file_gets_a_warning(segmenter, caplog):
    segmenter.segment_file(CASES / "seg_truncated.txt")
    assert "seg_truncated.txt is not valid UTF-8" in caplog.text
