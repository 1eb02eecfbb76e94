"""Cross-validation: each article is tested in exactly one of k folds."""

from collections.abc import Sequence

from seg_jax import storage
from seg_jax.data.article import Article
from seg_jax.errors import InputError

_VALIDATION_PARTS = 8  # One of so many validates, so that five folds give 70/10/20.


def _deal(groups: Sequence[list[int]], count: int) -> list[list[list[int]]]:
    """Deals groups into parts of about equal size: the largest first, to the emptiest part."""
    parts: list[list[list[int]]] = [[] for _ in range(count)]
    sizes = [0] * count
    for group in sorted(groups, key=len, reverse=True):
        emptiest = sizes.index(min(sizes))
        parts[emptiest].append(group)
        sizes[emptiest] += len(group)
    return parts


def take_fold(
    articles: Sequence[Article], folds: int, fold: int, *, by_group: bool = True
) -> dict[str, list[Article]]:
    """One fold's splits. They follow from the ids and the groups alone, and from no seed.

    With `by_group`, articles of one `group` stay together. Without a group, those of one id do.
    """
    by_name: dict[str, list[int]] = {}
    for index, article in enumerate(articles):
        if article.has_text:
            name = ("group", article.group) if by_group and article.group else str(article.id)
            by_name.setdefault(storage.digest(name), []).append(index)
    parts = _deal([by_name[name] for name in sorted(by_name)], folds)
    if not all(parts) or len(by_name) - max(map(len, parts)) < 2:
        grouped = ", or set data.fold_groups to false" if len(by_name) < len(articles) else ""
        raise InputError(
            f"{len(by_name)} document(s), or groups of them, are too few for {folds} folds. Lower "
            f"data.folds, or add documents{grouped}."
        )
    # From the next fold on, so that the folds don't all validate on the same articles.
    others = [group for part in parts[fold + 1 :] + parts[:fold] for group in part]
    *train, validation = filter(None, _deal(others, _VALIDATION_PARTS))
    groups = {
        "train": [g for part in train for g in part],
        "validation": validation,
        "test": parts[fold],
    }
    return {
        split: [articles[index] for index in sorted(i for group in chosen for i in group)]
        for split, chosen in groups.items()
    }
