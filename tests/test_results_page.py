from benchmarks import results


def test_the_tables_in_the_docs_are_those_of_the_stored_figures():
    page, figures = results.PAGE.read_text("utf-8"), results.current_figures()
    assert results.with_tables(page, figures) == page
    assert results.with_tables(page, {}) != page
