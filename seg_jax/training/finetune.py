"""The stage before a method is trained: tuning its encoder, once for all the runs that share it."""

import logging
import shutil
from collections.abc import Mapping
from pathlib import Path

import filelock
from ml_collections import ConfigDict

from seg_jax import storage
from seg_jax.data.document import Document
from seg_jax.data.splits import fingerprint
from seg_jax.encoders import files, pretrained
from seg_jax.errors import InputError
from seg_jax.methods.cosine import CosineTuning
from seg_jax.metrics.windows import Windows
from seg_jax.runtime import hosts
from seg_jax.training import loop

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1


def _tune(
    method: CosineTuning, tuning: ConfigDict, splits: Mapping[str, list[Document]], folder: Path
) -> None:
    logger.info("Fine-tuning the encoder in %s.", folder)
    settings = ConfigDict({**tuning, "patience": tuning.epochs, "warmup_epochs": 0})
    train, validation = (method.prepare(splits[split]) for split in ("train", "validation"))
    windows = Windows([document.segments for document in splits["validation"]])
    params, history = loop.fit(method, settings, tuning.seed, folder, train, validation, windows)

    def save() -> None:
        with storage.atomic_folder(folder / "encoder") as encoder:
            pretrained.copy(method.encoder.folder, encoder, params["encoder"])
            record = {"sha256": files.digest(encoder), "history": history}
            storage.write_json(encoder / "finetune.json", record, FORMAT_VERSION)
        shutil.rmtree(folder / "checkpoints")  # Eight times the encoder's size, and of no more use.

    hosts.first(save)


def _check(encoder: Path) -> str:
    """The digest of a tuned encoder's files."""
    mend = f"Delete {encoder} and run again."
    path = encoder / "finetune.json"
    record = storage.read_json(path, FORMAT_VERSION, ["sha256"], mend) if path.exists() else {}
    if record.get("sha256") != files.digest(encoder):
        raise InputError(f"The fine-tuned encoder is damaged. {mend}")
    return record["sha256"]


def _copy(source: Path, target: Path) -> None:
    _check(source)
    with storage.atomic_folder(target) as folder:
        shutil.copytree(source, folder, dirs_exist_ok=True)


def _on_this_host(own: Path) -> Path:
    """The first process has the encoder in its workdir, and sends the others a copy to cache."""
    sha256 = hosts.first(lambda: _check(own))
    copy = storage.cache_folder() / "encoders" / f"copy-{sha256[:32]}" / "encoder"
    if not all(hosts.gather(hosts.is_first() or copy.exists())):
        sent = hosts.first(lambda: {p.name: p.read_bytes() for p in own.iterdir() if p.is_file()})
        with hosts.together(), filelock.FileLock(copy.with_name(".lock")):
            if not hosts.is_first() and not copy.exists():
                with storage.atomic_folder(copy) as folder:
                    for name, content in sent.items():
                        (folder / name).write_bytes(content)
    with hosts.together():
        if not hosts.is_first():
            _check(copy)
    return own if hosts.is_first() else copy


def tuned_encoder(encoder: ConfigDict, splits: Mapping[str, list[Document]], workdir: Path) -> Path:
    """The folder of the encoder that a config's `encoder` section asks for.

    It is tuned in the cache, and copied to the workdir, which then no longer depends on the cache.
    """
    own = workdir / "encoder"
    if not hosts.first(own.exists):
        tuning = encoder.finetune
        method = CosineTuning({"same_cosine": tuning.same_cosine}, encoder.to_dict())
        data = fingerprint({split: splits[split] for split in ("train", "validation")})
        key = storage.digest([FORMAT_VERSION, method.encoder.identity, tuning.to_dict(), data])
        shared = storage.cache_folder() / "encoders" / key[:32]
        # A run that comes second waits here, and then finds the work done.
        with hosts.held(filelock.FileLock(shared / ".lock")):
            if not hosts.first((shared / "encoder").exists):
                _tune(method, tuning, splits, shared)
            hosts.first(lambda: _copy(shared / "encoder", own))
    return _on_this_host(own)
