"""Makes the tokenizer and the token table in seg_jax/portable.

    python scripts/make_table.py CORPORA

They are those of paraphrase-multilingual-MiniLM-L12-v2 (Reimers and Gurevych 2020, Apache 2.0). The
table is projected on its first principal components, whitened, and rounded to 4 bits. For the
components, a token counts as the root of its number of uses in the training splits of
configs/any_genre.py. Saved models read the table in the package, so a new one needs a new name.
"""

import shutil
import sys

import huggingface_hub
import numpy as np
import safetensors.numpy

from seg_jax import load_config
from seg_jax.data.splits import load_splits
from seg_jax.portable import tokens
from seg_jax.portable.tokenizer import TOKENIZER

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_STEP = 0.335  # In deviations: the best for 16 even steps through a normal distribution.


def _source_table() -> np.ndarray:
    """The model's table, in the order of the tokenizer's own ids."""
    weights = safetensors.numpy.load_file(
        huggingface_hub.hf_hub_download(MODEL, "model.safetensors")
    )
    table = weights["embeddings.word_embeddings.weight"]
    # The model puts a padding token in, and has the unknown one at 3.
    return table[[3, 0, 2, *range(4, tokens.VOCABULARY + 1)]]


def _whitened(table: np.ndarray, counts: np.ndarray) -> np.ndarray:
    weights = np.sqrt(counts) / np.sqrt(counts).sum()
    centred = table - (weights @ table).astype(np.float32)
    variances, axes = np.linalg.eigh((centred.T * weights) @ centred)
    return centred @ (axes / np.sqrt(variances.clip(1e-12)))[:, ::-1][:, : tokens.WIDTH]


def main(corpora: str) -> None:
    tokenizer = huggingface_hub.hf_hub_download(MODEL, "sentencepiece.bpe.model")
    shutil.copyfile(tokenizer, TOKENIZER)
    documents = load_splits(load_config(f"configs/any_genre.py:{corpora}").data)["train"]
    used = np.concatenate([tokens.tokenize(document.sentences).indices for document in documents])
    table = _whitened(_source_table(), np.bincount(used, minlength=tokens.VOCABULARY))
    scales = _STEP * np.sqrt((table**2).mean(axis=1))
    low, high = np.split((table / scales[:, None] + 7.5).round().clip(0, 15).astype(np.uint8), 2, 1)
    arrays = {"codes": np.ascontiguousarray(low | high << 4), "scales": scales.astype(np.float16)}
    tokens.TABLE.write_bytes(safetensors.numpy.save(arrays))


if __name__ == "__main__":
    main(*sys.argv[1:])
