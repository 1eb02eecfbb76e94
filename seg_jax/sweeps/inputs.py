"""What a sweep's trials read: whether it can be had, and its fingerprints as it is now."""

import logging
from collections.abc import Sequence
from pathlib import Path

from ml_collections import ConfigDict

from seg_jax.data.sentences import get_splitter
from seg_jax.data.splits import fingerprint, load_splits
from seg_jax.errors import located
from seg_jax.methods.cosine import CosineTuning
from seg_jax.methods.table import build_method
from seg_jax.sweeps.trials import Trial
from seg_jax.training.workdir import encoder_fingerprint

logger = logging.getLogger(__name__)


class TrialInputs:
    """Reads each corpus once, and an encoder once for each method and its settings."""

    def __init__(self) -> None:
        self._corpora: dict[tuple[str, bool], str] = {}
        self._encoders: dict[tuple[str, ...], str] = {}

    def _corpus(self, config: ConfigDict) -> str:
        key = config.data.to_json(), bool(config.model.get("heading_weight"))
        if key not in self._corpora:
            self._corpora[key] = fingerprint(load_splits(config.data), config.model)
        return self._corpora[key]

    def _encoder(self, config: ConfigDict, revision: str) -> str:
        settings = config.to_dict()
        settings["encoder"]["revision"] = revision
        key = config.method, revision, config.encoder.to_json(), config.model.to_json()
        if key not in self._encoders:
            if config.encoder.finetune.epochs:  # That needs the layers, whatever the method reads.
                CosineTuning({}, settings["encoder"]).settings()
            self._encoders[key] = encoder_fingerprint(build_method(settings).settings()["encoder"])
        return self._encoders[key]

    def fingerprints(self, config: ConfigDict) -> dict[str, str]:
        """Of the inputs that can have changed since a run began, by their keys in run.json."""
        fingerprints = {"data_fingerprint": self._corpus(config)}
        # A run stays on its commit of a model on the hub, so only local files can change.
        if Path(config.encoder.name).is_dir() or config.model.get("word_vectors"):
            fingerprints["encoder_fingerprint"] = self._encoder(config, config.encoder.revision)
        return fingerprints

    def check(self, trials: Sequence[Trial], revisions: Sequence[str]) -> None:
        """Refuses a trial that lacks its splitter, its encoder at that revision, or its data.

        The quickest are tried first. What is downloaded stays in the caches, for the trials.
        """
        logger.info("Checking the splitters, encoders and data of %d trial(s).", len(trials))
        places = [f"No trial has started, because {trial.name} can't run" for trial in trials]
        for trial, place in zip(trials, places, strict=True):
            with located(place):
                get_splitter(trial.config.data.splitter)
        for trial, place, revision in zip(trials, places, revisions, strict=True):
            with located(place):
                self._encoder(trial.config, revision)
        for trial, place in zip(trials, places, strict=True):
            with located(place):
                self._corpus(trial.config)
