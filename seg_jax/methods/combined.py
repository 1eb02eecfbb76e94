"""Several saved models as one, which takes the mean of their probabilities."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from seg_jax.batching.rows import Sentences
from seg_jax.data.document import Document
from seg_jax.decoding.output import Output
from seg_jax.decoding.peaks import gather_peaks
from seg_jax.decoding.threshold import SEARCHED_THRESHOLDS
from seg_jax.encoders.source import EncoderSource
from seg_jax.errors import InputError
from seg_jax.features.base import Statistics
from seg_jax.methods.base import Method
from seg_jax.options import SHIPPED_NAME, Option
from seg_jax.runtime.parallel import Tree
from seg_jax.systems.base import System


def mean_output(outputs: Sequence[Output]) -> Output:
    """Peaks are gathered after the mean, since two models may put one boundary a gap apart.

    Topics and levels are those of the first model that has any.
    """
    mean = np.stack([output.by_gap for output in outputs]).mean(axis=0, dtype=np.float32)
    return Output(
        gather_peaks(mean),
        topics=next((output.topics for output in outputs if output.topics), None),
        ungathered=mean,
        major=next((output.major for output in outputs if output.major is not None), None),
    )


@dataclasses.dataclass(eq=False)
class Combination(System):
    """It can't load a model itself, so call `open` or `open_sources` before any other use.

    Attributes:
        sources: The models as the config names them.
        members: Each one's folder, and the `Model` that was loaded from it.
    """

    sources: Sequence[str]
    trusts_sources: bool
    members: Sequence[tuple[Path, Any]] = ()

    thresholds = SEARCHED_THRESHOLDS
    smooths = True

    def open(self, folders: Sequence[Path], load: Callable[..., Any], trust_code: bool) -> None:
        """Loads the members from those folders, with `Model.load`."""
        self.members = [(folder, load(folder, trust_code=trust_code)) for folder in folders]
        for folder, model in self.members:
            if model.method.system.needs_true_count or model.method.encoder.reads_own_vectors:
                raise InputError(
                    f"{folder} needs more than a text: the true count, or your own vectors. Leave "
                    "it out of model.models."
                )

    def open_sources(self, find: Callable[[str], Path], load: Callable[..., Any]) -> None:
        """Loads the members that the config names. `find` gives a name's folder."""
        try:
            self.open(list(map(find, self.sources)), load, self.trusts_sources)
        except InputError as error:
            hint = " In a config, that is model.trust_code." * ("--trust_code" in str(error))
            raise InputError(f"{error}{hint}") from error

    def check(self, documents: Sequence[Document], *, training: bool = False) -> None:
        for _, model in () if training else self.members:
            model.check(documents)

    def fit(self, sentences: Sentences, seed: int) -> Statistics:
        return {}

    def prepare(self, sentences: Sentences) -> Callable[[], list[Output]]:
        """What gives the outputs. The members read a split once, and only if it is predicted."""

        def outputs() -> list[Output]:
            by_member = [model.outputs(sentences.documents) for _, model in self.members]
            return list(map(mean_output, zip(*by_member, strict=True)))

        return functools.cache(outputs)

    def predict(self, params: Tree, inputs: Callable[[], list[Output]]) -> list[Output]:
        return inputs()


class Combined(Method):
    """`trust_code` is for making the combination. Whoever loads that is asked again."""

    models: Any = Option((SHIPPED_NAME,), path=True, takes_shipped=True)
    trust_code: bool = False

    def build(self, encoder: EncoderSource) -> Combination:
        if not self.models or not all(self.models):
            raise InputError("model.models is empty. Name model folders, with commas between them.")
        return Combination(self.models, self.trust_code)
