"""The table in the papers' layout, and its forms for the terminal and for LaTeX."""

import dataclasses
import re
from collections.abc import Sequence

from seg_jax.data.splits import SAMPLE
from seg_jax.reports import papers
from seg_jax.reports.comparison import Comparison, Spread
from seg_jax.reports.rows import Row

_TEX = {
    **{character: f"\\{character}" for character in "#$%&_{}"},
    # A bracket or a star that opens a line would be read as part of the \\ before it.
    **{character: f"{{{character}}}" for character in "[]*`"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "²": "$^2$",
}


@dataclasses.dataclass(frozen=True)
class Cell:
    """Our figure and the paper's as text, and whether ours is the best of its column."""

    ours: str = ""
    paper: str = ""
    best: bool = False

    def __str__(self) -> str:
        return f"{self.ours} [{self.paper}]" if self.paper else self.ours


@dataclasses.dataclass(frozen=True)
class Table:
    """A line for each system, and the same `columns` under each corpus."""

    corpora: list[str]
    columns: list[str]
    lines: dict[str, list[Cell]]
    notes: list[str]


def percent(figure: Spread) -> str:
    deviation = "" if figure.deviation is None else f" ± {100 * figure.deviation:.2f}"
    return f"{100 * figure.mean:.2f}{deviation}"


def columns_of(protocol: str) -> dict[str, papers.Column]:
    """The columns by heading: Ghinassi et al.'s for `standard`, and otherwise Lee et al.'s."""
    if protocol == "standard":
        return dict(zip(("P_k", "k = 10", "k = 2"), papers.GHINASSI_COLUMNS, strict=True))
    return {"P_k": (protocol, "pk"), "WindowDiff": (protocol, "window_diff")}


def _cells(comparison: Comparison, row: Row) -> list[Cell]:
    cells, published = [], papers.paper_figures(row)
    for protocol, metric in columns_of(comparison.protocol).values():
        ours = comparison.figure(row, metric, protocol)
        least = min(comparison.figure(r, metric, protocol).mean for r in comparison.corpus.rows)
        paper = published.get((protocol, metric))
        cells.append(Cell(percent(ours), f"{100 * paper:g}" if paper else "", ours.mean == least))
    p = comparison.p_values.get(row)
    return [*cells, Cell("best" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}")]


def build_table(comparisons: Sequence[Comparison]) -> Table:
    protocol = comparisons[0].protocol
    columns = [*columns_of(protocol), "p"]
    lines: dict[str, list[Cell]] = {}
    for index, comparison in enumerate(comparisons):
        for row in comparison.corpus.rows:
            line = lines.setdefault(row.name, [Cell()] * len(columns) * len(comparisons))
            line[index * len(columns) : (index + 1) * len(columns)] = _cells(comparison, row)
    notes = [
        f"Test scores in percent, under the {protocol} protocol. Lower is better.",
        "p is from a paired bootstrap over documents, against the best row's P_k.",
    ]
    if any(len(row.seeds) > 1 for c in comparisons for row in c.corpus.rows):
        notes.append("Over several seeds: the mean ± the standard deviation.")
    if any(cell.paper for line in lines.values() for cell in line):
        paper = "Ghinassi" if protocol in ("standard", "k2", "k10") else "Lee"
        notes.append(f"Figures in brackets are those of {paper} et al. 2023.")
    for name in dict.fromkeys(name for name, _ in columns_of(protocol).values()):
        if n := sum(comparison.without_window(name) for comparison in comparisons):
            notes.append(f"Under {name}, {n} document(s) are too short for a window: each is 0.")
    if any(c.corpus.runs[0].source.origin == SAMPLE for c in comparisons):
        notes.append("The sample is small, model-written and model-labelled: a demonstration.")
    return Table([c.corpus.name for c in comparisons], columns, lines, notes)


def _one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def as_text(table: Table) -> str:
    """The table for a terminal, with a block for each corpus, since side by side is too wide."""
    blocks, size = [], len(table.columns)
    for index, corpus in enumerate(table.corpora):
        rows = [[_one_line(corpus), *table.columns]]
        for name, line in table.lines.items():
            if (corpus_cells := line[index * size : (index + 1) * size])[0].ours:
                rows.append([_one_line(name), *map(str, corpus_cells)])
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        blocks.append("\n".join("  ".join(map(str.ljust, c, widths)).rstrip() for c in rows))
    return "\n\n".join([*blocks, "\n".join(table.notes)])


def _tex(text: str) -> str:
    return re.sub("-(?=-)", "-{}", _one_line(text).translate(str.maketrans(_TEX)))


def as_latex(table: Table) -> str:
    """The table as a LaTeX tabular that needs no package."""

    def cell(cell: Cell) -> str:
        ours = rf"\textbf{{{_tex(cell.ours)}}}" if cell.best else _tex(cell.ours)
        return f"{ours} [{cell.paper}]" if cell.paper else ours

    def line(*cells: str) -> str:
        return " & ".join(cells) + r" \\"

    size = len(table.columns)
    headings = [name if name == "WindowDiff" else f"${name}$" for name in table.columns]
    lines = [
        *(f"% {note}" for note in table.notes),
        rf"\begin{{tabular}}{{l{('|' + 'r' * size) * len(table.corpora)}}}",
        r"\hline",
        line("", *(rf"\multicolumn{{{size}}}{{c}}{{{_tex(name)}}}" for name in table.corpora)),
        line("System", *headings * len(table.corpora)),
        r"\hline",
        *(line(_tex(name), *map(cell, cells)) for name, cells in table.lines.items()),
        r"\hline",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"
