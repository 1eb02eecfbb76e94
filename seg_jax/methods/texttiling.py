"""TextTiling (Hearst 1997): cuts where the words before a gap differ most from those after it."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import scipy
from scipy import sparse

from seg_jax.data.document import Document
from seg_jax.encoders import cache
from seg_jax.errors import check_choice
from seg_jax.methods import tiling
from seg_jax.methods.base import Method, Output
from seg_jax.runtime.parallel import Tree


class TextTiling(Method[list[tiling.Curve]]):
    """Learns nothing but its stop words."""

    defaults: ClassVar[dict[str, Any]] = {
        "features": "words",
        "window": 6,
        "smoothing": 3,
        "stop_share": 0.05,
    }

    def __init__(self, model: Mapping[str, Any], encoder: Mapping[str, Any]) -> None:
        super().__init__(model, encoder)
        check_choice("model.features", self.model["features"], ("words", "sentences"))
        self.uses_encoder = self.model["features"] == "sentences"

    def study(self, documents: Sequence[Document]) -> None:
        if not self.uses_encoder:
            self.learned["stop_words"] = tiling.stop_words(documents, self.model["stop_share"])

    def _word_counts(self, document: Document) -> sparse.csr_array:
        stop = set(self.learned["stop_words"])
        columns: dict[str, int] = {}
        rows = [
            [columns.setdefault(word, len(columns)) for word in words if word not in stop]
            for words in tiling.words_of(document)
        ]
        return tiling.count_matrix(rows, len(columns))

    def prepare(self, documents: Sequence[Document]) -> list[tiling.Curve]:
        features = (
            cache.document_vectors(self.encoder, documents)
            if self.uses_encoder
            else map(self._word_counts, documents)
        )
        return [tiling.window_cosines(sentences, self.model["window"]) for sentences in features]

    def predict(self, params: Tree, inputs: list[tiling.Curve]) -> list[Output]:
        width = self.model["smoothing"]
        return [
            tiling.cut_valleys(scipy.ndimage.uniform_filter1d(np.asarray(c), width, mode="nearest"))
            for c in inputs
        ]
