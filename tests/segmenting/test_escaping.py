import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from seg_jax.segmenting.escaping import escaped_markdown

PARTS = [
    *(
        "<img src=x onerror=a>",
        "<!--",
        "-->",
        "<div",
        ">",
        "<?x",
        "<http://a>",
        "[a](b)",
        "![a](b)",
    ),
    *("[a]", "[a]: b", "`", "``", "```", "~~~", "\\", "|", "|-|-|", "- ", "> ", "# ", "    ", "a"),
    *(" ", "\n", "\n", "\n\n"),
]


def tokens(text, tables=True):
    parser = MarkdownIt("commonmark").enable("table" if tables else [])
    return [inner for token in parser.parse(text) for inner in (token, *(token.children or ()))]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PARTS), max_size=14).map("".join), st.booleans())
def test_a_renderer_makes_no_tag_link_or_image_of_the_text(text, tables):
    kinds = {token.type for token in tokens(escaped_markdown(text), tables)}
    assert not kinds & {"html_inline", "html_block", "link_open", "image"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Hi <!-- <b> --> `<div>` <div>", "Hi &lt;!-- &lt;b> --> `<div>` &lt;div>"),
        ("```html\n<b>[a]\n", "```html\n<b>[a]\n\n```"),
    ],
)
def test_code_is_unchanged(text, expected):
    assert escaped_markdown(text) == expected
