"""Runs a saved model on texts, many at a time."""

import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from seg_jax.data.document import Document
from seg_jax.decoding.output import Output
from seg_jax.encoders import cache
from seg_jax.errors import InputError
from seg_jax.inference.saved_model import SHIPPED, Model
from seg_jax.segmenting.options import Options, check_size, tokenizable
from seg_jax.segmenting.reading import Reading
from seg_jax.text.layout import Layout, find_layout
from seg_jax.text.sentences import get_splitter
from seg_jax.text.units import Units, find_units


def as_document(units: Units, name: str = "") -> Document:
    """A text as a model reads it: one segment, with a sentence for each unit."""
    return Document(name, tokenizable(units.visible), units.spans, (len(units),))


class Reader:
    """The model in a folder, or the shipped one for None. Threads may share it."""

    def __init__(self, folder: Path | None, trust_code: bool) -> None:
        self._model = Model.load(folder or SHIPPED, trust_code=trust_code)
        if self._model.method.encoder.reads_own_vectors:
            raise InputError(
                f"{folder} was trained on encoder.vectors, and can't make those for a new text. "
                "Score it with `seg-jax evaluate --vectors`, or train one on encoder.name."
            )
        if self._model.method.system.needs_true_count:
            raise InputError(
                f"{folder} is a baseline that needs a corpus's true segments. Name another model."
            )
        self._lock = threading.Lock()  # A tokenizer takes one caller at a time.

    def checked(self, units: Units, name: str) -> Units:
        """Returns the units, or refuses a text that the model can't take."""
        self._model.method.system.check([Document(name, units.visible, units.spans, (len(units),))])
        return units

    def split_layout(self, layout: Layout, options: Options, name: str) -> Units:
        """The `checked` units of a text whose layout is known."""
        splitter = get_splitter("lines" if options.unit == "line" else self._model.splitter)
        return self.checked(find_units(layout, splitter), name)

    def split(self, text: str, options: Options, name: str) -> Units:
        """The `checked` units of plain text or Markdown."""
        if not isinstance(text, str):
            raise InputError(f"The text is of type {type(text).__name__}. Pass a str.")
        layout = find_layout(check_size(text), by_line=options.unit == "line")
        return self.split_layout(layout, options, name)

    def read(self, texts: Sequence[Units], options: Options) -> list[Reading]:
        """What the model makes of each text."""
        documents = [as_document(units) for units in texts if len(units)]
        with self._lock, cache.bypassed():
            outputs = iter(self._model.outputs(documents) if documents else ())
        blank, cutting = Output(np.zeros(0)), self._model.cutting
        return [Reading.of(u, next(outputs) if len(u) else blank, cutting, options) for u in texts]
