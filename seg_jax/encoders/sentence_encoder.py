"""Sentences in, vectors out, on every local device."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from seg_jax.encoders import files, pretrained, tokenization
from seg_jax.encoders.pooling import POOLINGS, pool
from seg_jax.encoders.tokenization import Tokens
from seg_jax.errors import InputError, check_choice, located
from seg_jax.runtime import backend, hosts, packing, parallel

_ROW_LENGTH = 64  # Attention costs in proportion to it, and few sentences are longer.


class SentenceEncoder:
    """A pretrained BERT, RoBERTa or XLM-RoBERTa with its tokenizer.

    Args:
        name: A Hugging Face model id, or a local folder in that layout, with safetensors weights.
        revision: A branch, tag or commit on the hub.
        pooling: `mean`, `max` or `first`, over the last layer's tokens.
        max_tokens: How much of a sentence is read, special tokens included.
        dtype: `float32`, or `bfloat16` for the matrix products. Vectors are always float32.
        remat: Whether gradients recompute activations, to save memory.

    Attributes:
        module: A `FlaxBert` or a `FlaxRoberta`.
        folder: Where the model's files are.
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
        remat: bool = False,
    ) -> None:
        check_choice("encoder.pooling", pooling, POOLINGS)
        check_choice("encoder.dtype", dtype, ("float32", "bfloat16"))
        backend.start()
        source = files.EncoderFiles(name, revision)
        self.folder, self.revision = source.folder, source.commit
        with located(name):
            self.module = pretrained.load_module(self.folder, jnp.dtype(dtype), remat)
        least, most = tokenization.MIN_TOKENS, self.module.positions - self.module.first_position
        if not least <= max_tokens <= most:
            raise InputError(
                f"encoder.max_tokens is {max_tokens}, but {name} takes {least} to {most}."
            )
        source.fetch()
        self._pooling, self.max_tokens, self._dtype = pooling, max_tokens, dtype
        self._encode_rows = parallel.map_rows(self.apply)

    @functools.cached_property
    def params(self) -> dict[str, Any]:
        """The module's parameters, read at first use."""
        return parallel.replicate(pretrained.load_params(self.folder, self.module))

    @functools.cached_property
    def tokenizer(self) -> Any:
        """The model's tokenizer from transformers."""
        return pretrained.load_tokenizer(self.folder)

    @functools.cached_property
    def identity(self) -> dict[str, Any]:
        """All that decides the vectors: a digest of the model's files, and the settings."""
        return {
            "sha256": files.digest(self.folder),
            "pooling": self._pooling,
            "max_tokens": self.max_tokens,
            "dtype": self._dtype,
        }

    def apply(
        self,
        params: Any,
        rows: tuple[Int[Array, "rows n 2"], Int[Array, "rows n"]],
        key: PRNGKeyArray | None = None,
    ) -> Float[Array, "rows slots d"]:
        """The vectors of packed tokens and their sentence ids, laid out as `pool` says.

        A key turns dropout on.
        """
        tokens, ids = rows
        rngs = {} if key is None else {"dropout": key}
        # Accelerators otherwise round float32 products, and the cache is shared between devices.
        with jax.default_matmul_precision("highest" if self._dtype == "float32" else "default"):
            states: Any = self.module.apply(
                {"params": params}, tokens[..., 0], ids, tokens[..., 1], train=bool(rngs), rngs=rngs
            )
            return pool(states, ids, self._pooling)

    def tokenize(self, sentences: Sequence[str]) -> list[Tokens]:
        tokenized = tokenization.tokenize(self.tokenizer, sentences, self.max_tokens)
        if any(tokens.max() >= self.module.vocabulary for tokens in tokenized):
            raise InputError(
                f"The tokenizer in {self.folder} has more tokens than the model. Save the model "
                "again with its own tokenizer."
            )
        return tokenized

    def join(self, left: Sequence[Tokens], right: Sequence[Tokens]) -> Tokens:
        """The sentences on the two sides of a gap, as one input."""
        return tokenization.join(self.module, left, right, self.max_tokens)

    def encode_tokens(
        self, params: Any, tokens: Sequence[Tokens], progress: Callable[[int], object]
    ) -> Float[np.ndarray, "sentences d"]:
        """Each process encodes its share, and gets all the vectors.

        `progress` is told how many inputs each batch has finished.
        """
        shares = hosts.gather(self._encode_here(params, hosts.share(tokens), progress))
        vectors = np.empty((len(tokens), self.module.hidden), np.float32)
        for process, share in enumerate(shares):
            vectors[process :: len(shares)] = share
        return vectors

    def _encode_here(
        self, params: Any, tokens: Sequence[Tokens], progress: Callable[[int], object]
    ) -> Float[np.ndarray, "sentences d"]:
        vectors = np.empty((len(tokens), self.module.hidden), np.float32)
        lengths = [len(sentence) for sentence in tokens]
        # A CPU is fastest while a batch stays in its cache; an accelerator needs far more work.
        slots = 1024 if jax.default_backend() == "cpu" else 16384
        layouts = packing.pack_snugly(
            lengths, row_length=_ROW_LENGTH, slots=slots * jax.local_device_count()
        )
        batches = ((layout.gather(tokens), layout.ids()) for layout in layouts)
        for layout, pooled in zip(layouts, self._encode_rows(params, batches), strict=True):
            for index, row, span in layout.slots:
                vectors[index] = pooled[row, span.start // 2]
            progress(len(layout.slots))
        return vectors

    def encode(self, sentences: Sequence[str]) -> Float[np.ndarray, "sentences d"]:
        """A vector for each sentence."""
        if isinstance(sentences, str):
            raise InputError("encode takes a list of sentences. Put a single one in a list.")
        return self._encode_here(self.params, self.tokenize(sentences), lambda count: None)
