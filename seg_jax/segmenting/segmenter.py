"""A saved model, put to work on anyone's text."""

import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from seg_jax import storage
from seg_jax.data.sentences import get_splitter
from seg_jax.encoders import cache
from seg_jax.errors import InputError, located
from seg_jax.inference.saved_model import SHIPPED, Model
from seg_jax.methods.base import Output
from seg_jax.segmenting.options import BATCH_CHARACTERS, Options, check_size
from seg_jax.segmenting.reading import Reading, Segment
from seg_jax.segmenting.units import Units, find_units


class Segmenter:
    """Cuts text at its changes of topic. Get one from `seg_jax.load`. Threads may share it."""

    def __init__(self, folder: Path) -> None:
        self._model, self._folder = Model.load(folder), folder.absolute()
        self._lock = threading.Lock()  # A tokenizer takes one caller at a time.

    def __deepcopy__(self, memo: object) -> "Segmenter":
        """Nothing in it changes, so a library that copies its components may share it."""
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker process that is handed it loads the folder for itself."""
        return load, (None if self._folder == SHIPPED else self._folder,)

    def segment(
        self,
        text: str,
        max_chars: int | None = None,
        num_segments: int | None = None,
        *,
        min_chars: int | None = None,
        max_tokens: int | None = None,
        tokenizer: Any = None,
        threshold: float | None = None,
        mean_chars: int | None = None,
        unit: str = "auto",
    ) -> list[Segment]:
        """The segments of plain text or Markdown. Joined, they give it back, unless it is blank.

        Give at most one of `num_segments`, `threshold` and `mean_chars`.

        Args:
            text: Of at most 20 million characters.
            max_chars: No segment is longer.
            num_segments: Exactly so many.
            min_chars: No segment is shorter, where that can be had without cutting a sentence.
            max_tokens: No segment has more, as `tokenizer` counts them.
            tokenizer: Anything with an `encode` method, or a function from a text to its tokens
                or their number.
            threshold: The probability that a cut must pass. By default, the model's own.
            mean_chars: The length to aim at, on average.
            unit: What is kept whole: `sentence`, `paragraph` or `line`. `auto` keeps paragraphs
                whole if the text has any, unless a limit or `num_segments` needs more cuts.

        Raises:
            InputError: If the text is too long, or what is asked for is impossible.
        """
        options = Options(
            max_chars, num_segments, min_chars, max_tokens, tokenizer, threshold, mean_chars, unit
        )
        return self._read([self._units(text, options, "text")], options)[0].cut(options)

    def segment_many(
        self,
        texts: Iterable[str],
        max_chars: int | None = None,
        num_segments: int | None = None,
        **options: Any,
    ) -> list[list[Segment]]:
        """What `segment` gives for each text, with the same arguments, but in batches."""
        if isinstance(texts, str | bytes):
            raise InputError("segment_many takes a list of texts. For one text, call segment.")
        checked = Options(max_chars, num_segments, **options)

        def batches() -> Iterator[list[Units]]:
            batch, size = [], 0
            for number, text in enumerate(texts):
                with located(f"text {number}"):
                    batch.append(self._units(text, checked, str(number)))
                if (size := size + len(text)) >= BATCH_CHARACTERS:
                    yield batch
                    batch, size = [], 0
            yield batch

        found: list[list[Segment]] = []
        for reading in (r for batch in batches() for r in self._read(batch, checked)):
            with located(f"text {len(found)}"):
                found.append(reading.cut(checked))
        return found

    def _units(self, text: str, options: Options, name: str) -> Units:
        """Splits a text, and refuses one that the model can't take."""
        if not isinstance(text, str):
            raise InputError(f"The text is of type {type(text).__name__}. Pass a str.")
        check_size(text)
        units = find_units(
            text, None if options.unit == "line" else get_splitter(self._model.splitter)
        )
        self._model.method.check([units.document(name)])
        return units

    def _read(self, texts: Sequence[Units], options: Options) -> list[Reading]:
        """Runs the model on all the texts at once."""
        method, threshold = self._model.method, self._model.threshold
        documents = [units.document("") for units in texts if len(units)]
        outputs: Iterator[Output] = iter(())
        if documents:
            with self._lock, cache.bypassed():
                outputs = iter(method.predict(self._model.params, method.prepare(documents)))
        return [
            Reading.of(
                units, next(outputs) if len(units) else Output(np.zeros(0)), threshold, options
            )
            for units in texts
        ]


def load(model: str | os.PathLike[str] | None = None) -> Segmenter:
    """The shipped English model, or the one in a run's `model` folder.

    Raises:
        InputError: If the folder holds no model, or its encoder can't be had.
    """
    return Segmenter(SHIPPED if model is None else storage.local_path(model, "The model"))
