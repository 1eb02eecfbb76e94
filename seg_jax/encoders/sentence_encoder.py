"""Sentences in, vectors out, on every local device."""

import functools
import logging
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from seg_jax import packing, parallel
from seg_jax.encoders import pretrained
from seg_jax.encoders.pooling import POOLINGS, pool
from seg_jax.errors import InputError, check_choice

logger = logging.getLogger(__name__)

_ROW_LENGTH = 128


class SentenceEncoder:
    """A pretrained BERT, RoBERTa or XLM-RoBERTa with its tokenizer.

    Args:
        name: A Hugging Face model id, or a local folder in that layout, with safetensors weights.
        revision: A branch, tag or commit on the hub.
        pooling: `mean`, `max` or `first`, over the last layer's tokens.
        max_tokens: How much of a sentence is read, special tokens included.
        dtype: `float32`, or `bfloat16` for the matrix products. Vectors are always float32.

    Attributes:
        module: A `FlaxBert` or a `FlaxRoberta`.
        revision: The commit that was loaded, or "" for a local folder.
    """

    def __init__(
        self,
        name: str,
        *,
        revision: str = "main",
        pooling: str = "mean",
        max_tokens: int = 128,
        dtype: str = "float32",
    ) -> None:
        check_choice("encoder.pooling", pooling, POOLINGS)
        check_choice("encoder.dtype", dtype, ("float32", "bfloat16"))
        self._folder, self.revision = pretrained.locate(name, revision)
        self.module = pretrained.load_module(self._folder, jnp.dtype(dtype))
        most = self.module.positions - self.module.first_position
        if not 3 <= max_tokens <= most:
            raise InputError(f"encoder.max_tokens is {max_tokens}, but {name} takes 3 to {most}.")
        self._pooling, self._max_tokens, self._dtype = pooling, max_tokens, dtype
        self._encode_rows = parallel.map_rows(self._apply)

    @functools.cached_property
    def params(self) -> dict[str, Any]:
        """The module's parameters, read at first use."""
        return parallel.replicate(pretrained.load_params(self._folder, self.module))

    @functools.cached_property
    def tokenizer(self) -> Any:
        """The model's tokenizer from transformers."""
        return pretrained.load_tokenizer(self._folder)

    @functools.cached_property
    def identity(self) -> dict[str, Any]:
        """All that decides the vectors: a digest of the model's files, and the settings."""
        return {
            "sha256": pretrained.files_digest(self._folder),
            "pooling": self._pooling,
            "max_tokens": self._max_tokens,
            "dtype": self._dtype,
        }

    def _apply(
        self, params: Any, batch: tuple[Int[Array, "rows n"], Int[Array, "rows n"]]
    ) -> Float[Array, "rows slots d"]:
        tokens, ids = batch
        # Accelerators otherwise round float32 products, and the cache is shared between devices.
        with jax.default_matmul_precision("highest" if self._dtype == "float32" else "default"):
            states: Any = self.module.apply({"params": params}, tokens, ids)
            return pool(states, ids, self._pooling)

    def _tokenize(self, sentences: Sequence[str]) -> list[Int[np.ndarray, " _"]]:
        # One token more than fits shows which sentences are cut.
        found = self.tokenizer(
            list(sentences),
            truncation=True,
            max_length=self._max_tokens + 1,
            return_attention_mask=False,
            return_token_type_ids=False,
        )["input_ids"]
        if max(map(max, found)) >= self.module.vocabulary:
            raise InputError(
                f"The tokenizer in {self._folder} has more tokens than the model. Save the model "
                "again with its own tokenizer."
            )
        too_long = [tokens for tokens in found if len(tokens) > self._max_tokens]
        for tokens in too_long:
            del tokens[-2]
        if too_long:
            logger.warning(
                "%d of %d sentences pass encoder.max_tokens, and are cut to %d tokens.",
                *(len(too_long), len(found), self._max_tokens),
            )
        return [np.array(tokens, np.int32) for tokens in found]

    def encode(
        self, sentences: Sequence[str], *, progress: Callable[[int], object] = lambda count: None
    ) -> Float[np.ndarray, "sentences d"]:
        """A vector for each sentence. `progress` is told how many each batch has finished."""
        if isinstance(sentences, str):
            raise InputError("encode takes a list of sentences. Put a single one in a list.")
        vectors = np.empty((len(sentences), self.module.hidden), np.float32)
        if not len(sentences):
            return vectors
        tokens = self._tokenize(sentences)
        lengths = [len(sentence) for sentence in tokens]
        # A CPU is fastest while a batch stays in its cache; an accelerator needs far more work.
        places = 1024 if jax.default_backend() == "cpu" else 16384
        layouts = packing.pack(
            lengths,
            np.argsort(lengths)[::-1].tolist(),
            row_length=_ROW_LENGTH,
            places=places * jax.local_device_count(),
        )
        batches = ((layout.gather(tokens), layout.ids()) for layout in layouts)
        for layout, pooled in zip(layouts, self._encode_rows(self.params, batches), strict=True):
            for index, row, span in layout.slots:
                vectors[index] = pooled[row, span.start // 2]
            progress(len(layout.slots))
        return vectors
