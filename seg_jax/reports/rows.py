"""Groups runs into rows, and rows by the test split that they were scored on."""

import dataclasses
import statistics
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from seg_jax.errors import InputError
from seg_jax.metrics.predictions import Prediction
from seg_jax.metrics.scores import without_boundaries
from seg_jax.reports import names
from seg_jax.reports.runs import Run

T = TypeVar("T")

_NOT_OF_A_SYSTEM = ("seed", "data.name", "data.path", "encoder.remat")
_CAPS = ("data.max_documents", "data.max_train_documents", "data.max_validation_documents")


@dataclasses.dataclass(frozen=True, eq=False)
class Row:
    """One system on one corpus.

    Attributes:
        seeds: For each seed, the predictions on the test split, in the corpus's order.
        fields: The config, less what varies within the row. Another system's file has none.
        runs: Those of the setting that validation chose.
        choice: That setting, if there were others.
    """

    name: str
    seeds: list[list[Prediction]]
    fields: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    runs: Sequence[Run] = ()
    choice: str = ""

    @property
    def cuts(self) -> bool:
        """Whether it predicts any boundary."""
        return any(len(p.predicted) > 1 for seed in self.seeds for p in seed)

    @property
    def full_corpus(self) -> str | None:
        """The name of the WikiSection corpus, if it trained on all of that and nothing else."""
        corpora = {
            None
            if any(run.fields[f] for f in ("data.path", "data.extra_train", *_CAPS))
            else run.fields["data.name"]
            for run in self.runs
        }
        return corpora.pop() if len(corpora) == 1 and corpora != {"sample"} else None


@dataclasses.dataclass(frozen=True, eq=False)
class Corpus:
    """Rows with the same test documents. `run` is one that read them."""

    name: str
    run: Run
    rows: list[Row]

    @property
    def documents(self) -> list[Prediction]:
        return self.run.predictions


def grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    """The items with equal keys, in the order in which they first come."""
    groups: dict[Hashable, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


def apart_from(fields: Mapping[str, Any], *prefixes: str) -> frozenset[tuple[str, Any]]:
    """A key that is equal for configs that differ only in some fields, or sections."""
    return frozenset(
        (field, value)
        for field, value in fields.items()
        if not any(f"{field}.".startswith(f"{prefix}.") for prefix in prefixes)
    )


def validation_pk(runs: Sequence[Run]) -> float:
    return statistics.fmean(run.results["validation"]["pk"] for run in runs)


def _check_comparable(runs: Sequence[Run]) -> None:
    def reading(run: Run) -> frozenset[tuple[str, Any]]:
        fields = apart_from(run.fields, "data.name", "data.path")
        return frozenset(pair for pair in fields if pair[0].startswith("data."))

    for first, *others in grouped(runs, reading):
        for other in others:
            if first.results["data_fingerprint"] != other.results["data_fingerprint"]:
                raise InputError(
                    f"The corpus changed between {first.workdir} and {other.workdir}, so they "
                    "don't compare. Move the older away."
                )
    for first, *others in grouped(runs, lambda run: (_setting(run), run.fields["seed"])):
        if others:
            raise InputError(
                f"{first.workdir} and {others[0].workdir} have the same config and seed. Move one "
                "away."
            )


def _setting(run: Run) -> frozenset[tuple[str, Any]]:
    return apart_from(run.fields, *_NOT_OF_A_SYSTEM)


def _row(runs: Sequence[Run], fields: Mapping[str, Any], name: str) -> Row:
    settings = grouped(runs, _setting)
    # A setting must not win because its worst seed has failed.
    common = set.intersection(*({run.fields["seed"] for run in setting} for setting in settings))
    chosen = min(
        settings, key=lambda s: validation_pk([r for r in s if r.fields["seed"] in common] or s)
    )
    options = [dict(_setting(setting[0])) for setting in (chosen, *settings)]
    choice = ", ".join(names.differences(options[0], options))
    return Row(name, [run.predictions for run in chosen], fields, chosen, choice)


def _by_corpus(runs: Sequence[Run]) -> dict[str, list[Run]]:
    """The runs with one source and one test split, by name. A copy of a corpus is that corpus."""
    sources: dict[Any, Path] = {}

    def source(run: Run) -> Path:
        own = Path(run.fields["data.path"] or run.fields["data.name"])
        return sources.setdefault(run.results["data_fingerprint"], own)

    groups = grouped(
        runs, lambda run: (source(run), *((str(p.id), p.reference) for p in run.predictions))
    )
    named: dict[str, list[Run]] = {}
    for group in groups:
        path, run = source(group[0]), group[0]
        namesake = any(other != path and other.name == path.name for other in sources.values())
        name = "/".join(path.parts[-2:]) if namesake else path.name
        if run.fields["data.max_documents"] == len(run.predictions):
            name += f", first {len(run.predictions)}"
        named[f"{name} ({len(named) + 1})" if name in named else name] = group
    return named


def arrange(runs: Sequence[Run], choose: Sequence[str]) -> list[Corpus]:
    """Each corpus's rows. No boundaries is among them, whether or not a run tried it."""

    def system(run: Run) -> frozenset[tuple[str, Any]]:
        return apart_from(run.fields, *_NOT_OF_A_SYSTEM, *choose)

    systems = [dict(system(run)) for run in runs]
    corpora = []
    for name, group in _by_corpus(runs).items():
        _check_comparable(group)
        rows = []
        if all(run.fields["method"] != "no_boundaries" for run in group):
            uncut = without_boundaries(group[0].predictions)
            rows.append(Row(names.TITLES["no_boundaries"], [uncut]))
        for own in grouped(group, system):
            fields = dict(system(own[0]))
            rows.append(_row(own, fields, names.name(fields, systems)))
        corpora.append(Corpus(name, group[0], rows))
    return corpora
