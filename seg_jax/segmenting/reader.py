"""Runs a saved model on texts, many at a time."""

import dataclasses
import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from seg_jax.data.sentences import get_splitter
from seg_jax.decoding.output import Output
from seg_jax.encoders import cache
from seg_jax.errors import InputError
from seg_jax.inference.saved_model import SHIPPED, Model
from seg_jax.segmenting.options import Options, check_size
from seg_jax.segmenting.reading import Reading
from seg_jax.segmenting.units import Units, find_units


class Reader:
    """The model in a folder, or the shipped one for None. Threads may share it."""

    def __init__(self, folder: Path | None, trust_code: bool) -> None:
        self._model = Model.load(folder or SHIPPED, trust_code=trust_code)
        if self._model.method.encoder.reads_own_vectors:
            raise InputError(
                f"{folder} was trained on encoder.vectors, and can't make those for a new text. "
                "Score it with `seg-jax evaluate --vectors`, or train one on encoder.name."
            )
        self._lock = threading.Lock()  # A tokenizer takes one caller at a time.

    def split(self, text: str, options: Options, name: str) -> Units:
        """A text's units. One that the model can't take is refused."""
        if not isinstance(text, str):
            raise InputError(f"The text is of type {type(text).__name__}. Pass a str.")
        check_size(text)
        units = find_units(
            text, None if options.unit == "line" else get_splitter(self._model.splitter)
        )
        self._model.method.system.check([dataclasses.replace(units.document, id=name)])
        return units

    def read(self, texts: Sequence[Units], options: Options) -> list[Reading]:
        """What the model makes of each text."""
        documents = [units.document for units in texts if len(units)]
        with self._lock, cache.bypassed():
            outputs = iter(self._model.outputs(documents) if documents else ())
        blank, threshold = Output(np.zeros(0)), self._model.threshold
        return [
            Reading.of(u, next(outputs) if len(u) else blank, threshold, options) for u in texts
        ]
