"""The accelerator benchmark's findings, as lines of Markdown."""

from collections.abc import Sequence
from typing import Any

Record = dict[str, Any]


def _line(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _header(*titles: str) -> str:
    return f"\n{_line(titles)}\n{_line(['---'] * len(titles))}"


AGREEMENT_HEADER = _header("method", "dtype", "error of the loss", "of the gradient", "agrees")
TIMING_HEADER = _header(
    *("stage", "dtype", "seg_jax", "PyTorch", "ratio", "share of the peak, ours / PyTorch's"),
    *("waiting for the host", "compiling", "peak GiB, ours / PyTorch's"),
)


def machine_line(machine: Record) -> str:
    peaks = (f"{peak / 1e9:,.0f} in {dtype}" for dtype, peak in machine["matmul_peak"].items())
    versions = (f"{name} {version}" for name, version in machine["versions"].items())
    return (
        f"{len(machine['devices'])} x {machine['devices'][0]}, with {', '.join(versions)}. "
        f"The matmul peak in GFLOP/s is {' and '.join(peaks)}."
    )


def agreement_line(row: Record) -> str:
    errors = (f"{row[key]:.1e}" for key in ("loss_error", "gradient_error"))
    return _line([row["method"], row["dtype"], *errors, "yes" if row["agrees"] else "**NO**"])


def timing_line(row: Record) -> str:
    ours, peer = row["seg_jax"], row["pytorch"]
    sides = [ours, peer] if peer else [ours]
    ratio = f"**{peer['seconds'] / ours['seconds']:.2f}**" if peer else ""
    cells = [
        f"{row['stage']}, {row['sentences']:,} sentences",
        row["dtype"],
        f"{ours['seconds']:.3g} s",
        f"{peer['seconds']:.3g} s" if peer else "",
        ratio if row["agrees"] else "**void**",
        " / ".join(f"{side['share_of_peak']:.1%}" for side in sides),
        " to ".join(f"{share:.0%}" for share in ours["waiting_share"]),
        f"{ours['compiling']:.0f} s",
        # A CPU's memory is the host's.
        " / ".join(f"{side['device_gib'] or side['host_gib']:.1f}" for side in sides),
    ]
    return _line(cells)
