"""What a run reads beside its corpus, opened and checked before any work is spent."""

import dataclasses
import logging
from typing import Self

from ml_collections import ConfigDict

from seg_jax import storage
from seg_jax.data.splits import main_splitter
from seg_jax.encoders.source import EncoderSource
from seg_jax.errors import InputError
from seg_jax.inference.model_files import DESCRIPTION, named_folder
from seg_jax.inference.saved_model import Model
from seg_jax.methods import own_code
from seg_jax.methods.combined import Combination
from seg_jax.methods.table import BuiltMethod, build_method
from seg_jax.systems.base import Trainable
from seg_jax.training.warm_start import WarmStart

logger = logging.getLogger(__name__)


def _warn_of_another_splitter(system: Combination, splitter: str) -> None:
    if splitter not in (own := [model.splitter for _, model in system.members]):
        logger.warning(
            "The combination will split sentences with %s, and its models were trained with %s. "
            "To keep theirs, set data.splitter.",
            *(splitter, " and ".join(dict.fromkeys(own))),
        )


@dataclasses.dataclass(frozen=True)
class OpenedMethod:
    """A config's method, with its encoder, and any model that it starts from."""

    method: BuiltMethod
    start: WarmStart | None
    needs_training: bool

    @classmethod
    def of(cls, config: ConfigDict) -> Self:
        method = build_method(config.to_dict())
        if isinstance(method.system, Combination):
            method.system.open_sources(named_folder, Model.load)
            _warn_of_another_splitter(method.system, main_splitter(config.data))
        if config.encoder.finetune.epochs:
            if not method.encoder.opened:
                raise InputError(
                    f"{method.name} uses no encoder here. Set encoder.finetune.epochs to 0."
                )
            EncoderSource(config.encoder).layers  # noqa: B018 (Tuning needs more than a token table.)
        if config.train.encoder_learning_rate and not method.system.trains_encoder:
            raise InputError(
                f"{method.name} does not train its encoder, so leave out "
                "train.encoder_learning_rate. To tune the encoder first, see encoder.finetune."
            )
        start = WarmStart(config.train.init_from, method) if config.train.init_from else None
        return cls(
            method,
            start,
            isinstance(method.system, Trainable) or config.encoder.finetune.epochs > 0,
        )

    def fingerprints(self) -> dict[str, str]:
        """Digests of the encoder, and of any code and other models, by their keys in run.json."""
        fingerprints = {"encoder_fingerprint": self.method.encoder.fingerprint()}
        if self.method.code:
            fingerprints["code_fingerprint"] = own_code.fingerprint(self.method.code)
        if self.start:
            fingerprints["start_fingerprint"] = self.start.fingerprint()
        if isinstance(system := self.method.system, Combination):
            digests = [storage.file_digest(folder / DESCRIPTION) for folder, _ in system.members]
            fingerprints["members_fingerprint"] = storage.digest(digests)
        return fingerprints
