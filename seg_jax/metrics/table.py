"""Scores as a small table for the terminal."""

from collections.abc import Sequence

from seg_jax.metrics.scores import Scores

_HEADER = ("", "P_k", "95% interval", "WindowDiff", "F1", "documents", "no window")


def format_table(rows: Sequence[tuple[str, Scores]]) -> str:
    """A table in percent, from named rows of scores that share one protocol."""
    cells: list[tuple[str, ...]] = [_HEADER]
    for name, scores in rows:
        pk, low, high, window_diff, f1 = (
            f"{100 * value:.2f}"
            for value in (scores["pk"], *scores["pk_interval"], scores["window_diff"], scores["f1"])
        )
        counts = str(scores["documents"]), str(scores["documents_without_window"])
        cells.append((name, pk, f"{low} to {high}", window_diff, f1, *counts))
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = [
        "  ".join([name.ljust(widths[0]), *map(str.rjust, figures, widths[1:])])
        for name, *figures in cells
    ]
    for name, scores in rows:
        extras = {f"{task.upper()} micro F1": f1 for task, f1 in scores.get("task_f1", {}).items()}
        if "topic_accuracy" in scores:
            extras["topic accuracy"] = scores["topic_accuracy"]
        if listed := ", ".join(f"{metric} {100 * value:.2f}" for metric, value in extras.items()):
            lines.append(f"{name} has {listed}.")
    lines.append(f"Protocol: {rows[0][1]['protocol']}. Lower P_k and WindowDiff are better.")
    if any(scores["documents_without_window"] for _, scores in rows):
        lines.append(
            "A document too short for a window scores 0, which flatters a mean over documents."
        )
    return "\n".join(lines)
