"""A saved model of `any_genre`, such as the shipped one, which runs without JAX."""

from collections.abc import Sequence

from seg_jax.data.document import Document
from seg_jax.decoding.output import Output
from seg_jax.inference.model_files import STATISTICS, ModelFiles
from seg_jax.portable import head, prediction, tokens


class PortableModel:
    """It holds no lock and starts no thread that outlives a call, so a fork may use it."""

    METHOD = "any_genre"

    def __init__(self, saved: ModelFiles) -> None:
        with saved.refusing_bad_settings():
            self._rarities = saved.params.pop(STATISTICS)["rarities"].reshape(tokens.VOCABULARY)
            self.cutting = saved.checked_cutting(head.shapes(**saved.description["model"]))
        self._params, self.splitter = saved.params, saved.description["splitter"]

    def check(self, documents: Sequence[Document]) -> None:
        """Any length will do."""

    def outputs(self, documents: Sequence[Document]) -> list[Output]:
        """Each document's output."""
        every = tokens.tokenize([sentence for d in documents for sentence in d.sentences])
        own, start = [], 0
        for document in documents:
            own.append(every.run(start, start := start + len(document)))
        wanted = [document.wanted_segments for document in documents]
        return prediction.predict(self._params, self._rarities, own, wanted)
