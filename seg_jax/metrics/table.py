"""Scores as small tables for the terminal."""

from collections.abc import Mapping, Sequence

from seg_jax.metrics.scores import Scores

_HEADER = ("", "P_k", "95% interval", "WindowDiff", "F1", "documents", "no window")
_EDIT_COLUMNS = {
    "near_f1": "near F1",
    "boundary_similarity": "B",
    "segmentation_similarity": "S",
    "ghd": "GHD",
}


def _figure(metric: str, value: float) -> str:
    return f"{value if metric == 'ghd' else 100 * value:.2f}"


def _aligned(cells: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [
        "  ".join([name.ljust(widths[0]), *map(str.rjust, figures, widths[1:])]).rstrip()
        for name, *figures in cells
    ]


def _remarks(rows: Sequence[tuple[str, Scores]]) -> list[str]:
    remarks, agreement = [], None
    for name, scores in rows:
        extras = {f"{task.upper()} micro F1": f1 for task, f1 in scores.get("task_f1", {}).items()}
        if "topic_accuracy" in scores:
            extras["topic accuracy"] = scores["topic_accuracy"]
        if listed := ", ".join(f"{metric} {100 * value:.2f}" for metric, value in extras.items()):
            remarks.append(f"{name} has {listed}.")
        if agreement != (agreement := scores.get("agreement")) and agreement:
            pk, b = (_figure(metric, agreement[metric]) for metric in ("pk", "boundary_similarity"))
            remarks.append(
                f"{name} is a mean over several references in {agreement['documents']} "
                f"document(s). The annotators' agreement with each other is P_k {pk} and B {b}."
            )
    return remarks


def format_table(rows: Sequence[tuple[str, Scores]]) -> str:
    """A table in percent, from named rows of scores that share one protocol."""
    first = rows[0][1]
    edit_columns = _EDIT_COLUMNS if "ghd" in first else {}  # The first release stored none.
    cells = [(*_HEADER[:-2], *edit_columns.values(), *_HEADER[-2:])]
    for name, scores in rows:
        pk, *others = (_figure(m, scores[m]) for m in ("pk", "window_diff", "f1", *edit_columns))
        interval = " to ".join(_figure("pk", end) for end in scores["pk_interval"])
        counts = str(scores["documents"]), str(scores["documents_without_window"])
        cells.append((name, pk, interval, *others, *counts))
    lines = [*_aligned(cells), *_remarks(rows)]
    lines.append(f"Protocol: {first['protocol']}. Lower P_k and WindowDiff are better.")
    if edit_columns:
        lines.append(
            f"So is a lower GHD, which is no percentage. Near F1 allows {first['tolerance']} "
            "gap(s). B is boundary similarity, and S segmentation similarity."
        )
    if any(name.endswith("equal parts") for name, _ in rows):
        lines.append("Equal parts and random cuts are told each document's number of segments.")
    if any(scores["documents_without_window"] for _, scores in rows):
        lines.append(
            "A document too short for a window scores 0, which flatters a mean over documents."
        )
    return "\n".join(lines)


def format_paired_tests(tests: Mapping[str, Scores]) -> str:
    """A line for each metric, from what `paired_tests` gives."""
    cells = [("paired bootstrap", "first less second", "p-value")]
    for metric, test in tests.items():
        p = "<0.001" if test["p_value"] < 0.001 else f"{test['p_value']:.3f}"
        cells.append((metric, _figure(metric, test["difference"]), p))
    return "\n".join(_aligned(cells))
