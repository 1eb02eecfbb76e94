"""Groups runs into rows, and rows by the test split that they were scored on."""

import dataclasses
import itertools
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


def _check_seeds(runs: Sequence[Run]) -> None:
    for a, b in itertools.combinations(runs, 2):
        pair = f"{a.workdir} and {b.workdir}"
        if a.results["data_fingerprint"] != b.results["data_fingerprint"]:
            raise InputError(
                f"{pair} have one config, but the corpus changed between them. Move the older away."
            )
        if a.fields["seed"] == b.fields["seed"]:
            raise InputError(f"{pair} have the same config and seed. Move one away.")


def _row(runs: Sequence[Run], fields: Mapping[str, Any], name: str) -> Row:
    settings = grouped(runs, lambda run: apart_from(run.fields, *_NOT_OF_A_SYSTEM))
    for setting in settings:
        _check_seeds(setting)
    chosen = min(settings, key=validation_pk)
    options = [dict(apart_from(s[0].fields, *_NOT_OF_A_SYSTEM)) for s in (chosen, *settings)]
    choice = ", ".join(names.differences(options[0], options))
    return Row(name, [run.predictions for run in chosen], fields, chosen, choice)


def _corpus_name(run: Run) -> str:
    name = Path(run.fields["data.path"]).name or run.fields["data.name"]
    cap = run.fields["data.max_documents"]
    return f"{name}, first {cap}" if cap == len(run.predictions) else name


def arrange(runs: Sequence[Run], choose: Sequence[str]) -> list[Corpus]:
    """Each corpus's rows, with no boundaries first, whether or not a run tried it."""

    def system(run: Run) -> frozenset[tuple[str, Any]]:
        return apart_from(run.fields, *_NOT_OF_A_SYSTEM, *choose)

    systems = [dict(system(run)) for run in runs]
    corpora: list[Corpus] = []
    for group in grouped(
        runs, lambda run: (_corpus_name(run), *((str(p.id), p.reference) for p in run.predictions))
    ):
        rows = [Row(names.TITLES["no_boundaries"], [without_boundaries(group[0].predictions)])]
        for own in grouped(group, system):
            fields = dict(system(own[0]))
            rows.append(_row(own, fields, names.name(fields, systems)))
        if any(row.fields.get("method") == "no_boundaries" for row in rows):
            del rows[0]
        name = _corpus_name(group[0])
        if earlier := sum(_corpus_name(corpus.run) == name for corpus in corpora):
            name += f" ({earlier + 1})"
        corpora.append(Corpus(name, group[0], rows))
    return corpora
