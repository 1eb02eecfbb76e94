"""What a run reads beside its corpus, opened and checked before any work is spent."""

import dataclasses
from typing import Self

from ml_collections import ConfigDict

from seg_jax.encoders.source import EncoderSource
from seg_jax.errors import InputError
from seg_jax.methods import own_code
from seg_jax.methods.table import BuiltMethod, build_method
from seg_jax.systems.base import Trainable
from seg_jax.training.warm_start import WarmStart


@dataclasses.dataclass(frozen=True)
class OpenedMethod:
    """A config's method, with its encoder, and any model that it starts from."""

    method: BuiltMethod
    start: WarmStart | None
    needs_training: bool

    @classmethod
    def of(cls, config: ConfigDict) -> Self:
        method = build_method(config.to_dict())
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
        """Digests of the encoder, and of any code and starting model, by their keys in run.json."""
        fingerprints = {"encoder_fingerprint": self.method.encoder.fingerprint()}
        if self.method.code:
            fingerprints["code_fingerprint"] = own_code.fingerprint(self.method.code)
        if self.start:
            fingerprints["start_fingerprint"] = self.start.fingerprint()
        return fingerprints
