"""Finds a Hugging Face model's files, and turns them into our module and its parameters."""

import re
from pathlib import Path
from typing import Any

import huggingface_hub
import jax
import numpy as np
import safetensors
import safetensors.numpy
from flax import traverse_util

from seg_jax import storage
from seg_jax.encoders.bert import FlaxBert, FlaxRoberta
from seg_jax.errors import InputError, brief, check_choice

_MODULES = {"bert": FlaxBert, "roberta": FlaxRoberta, "xlm-roberta": FlaxRoberta}
_WEIGHTS = ("model.safetensors", "model-*.safetensors")
_VOCABULARIES = ("tokenizer.json", "vocab.txt", "vocab.json", "sentencepiece.bpe.model")
_FILES = (
    *_WEIGHTS,
    *_VOCABULARIES,
    *("config.json", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json"),
    "merges.txt",
)

_FIELDS = {
    "vocabulary": "vocab_size",
    "hidden": "hidden_size",
    "layers": "num_hidden_layers",
    "heads": "num_attention_heads",
    "feed_forward": "intermediate_size",
    "positions": "max_position_embeddings",
    "token_types": "type_vocab_size",
    "epsilon": "layer_norm_eps",
    "dropout": "hidden_dropout_prob",
    "attention_dropout": "attention_probs_dropout_prob",
}
_KEYS = {
    "tokens": "embeddings.word_embeddings",
    "token_types": "embeddings.token_type_embeddings",
    "positions": "embeddings.position_embeddings",
    "embedding_norm": "embeddings.LayerNorm",
    "layers/query": "encoder.layer.{}.attention.self.query",
    "layers/key": "encoder.layer.{}.attention.self.key",
    "layers/value": "encoder.layer.{}.attention.self.value",
    "layers/attention_output": "encoder.layer.{}.attention.output.dense",
    "layers/attention_norm": "encoder.layer.{}.attention.output.LayerNorm",
    "layers/expand": "encoder.layer.{}.intermediate.dense",
    "layers/contract": "encoder.layer.{}.output.dense",
    "layers/output_norm": "encoder.layer.{}.output.LayerNorm",
}
_MEND = "Download or copy the encoder again."


def _matching(folder: Path, patterns: tuple[str, ...]) -> list[Path]:
    return sorted(path for pattern in patterns for path in folder.glob(pattern))


def locate(name: str, revision: str) -> tuple[Path, str]:
    """A model's local folder, downloaded if need be, and its commit if it came from the hub."""
    folder, commit = Path(name).expanduser(), ""
    if not name or not folder.is_dir():
        try:
            folder = Path(
                huggingface_hub.snapshot_download(
                    name, revision=revision, allow_patterns=list(_FILES)
                )
            )
        except Exception as error:  # The hub's client raises its HTTP library's errors too.
            raise InputError(
                f"The encoder {name!r} is not a folder, and the Hugging Face hub did not give it "
                f"({brief(error)}). Check encoder.name, encoder.revision and the network."
            ) from error
        commit = folder.name
    for patterns in (("config.json",), _WEIGHTS, _VOCABULARIES):
        if not _matching(folder, patterns):
            raise InputError(
                f"The encoder {name} has no {patterns[0]}. Save the model and its tokenizer to a "
                "folder with transformers' save_pretrained, and set encoder.name to that."
            )
    return folder, commit


def files_digest(folder: Path) -> str:
    """Changes when the weights, the architecture or the tokenizer does."""
    return storage.digest(
        {path.name: storage.file_digest(path) for path in _matching(folder, _FILES)}
    )


def _load(kind: str, folder: Path) -> Any:
    import transformers

    try:
        return getattr(transformers, kind).from_pretrained(folder, trust_remote_code=False)
    except Exception as error:  # The tokenizers library raises bare Exceptions.
        raise InputError(
            f"Cannot read the encoder in {folder} ({brief(error)}). {_MEND}"
        ) from error


def load_tokenizer(folder: Path) -> Any:
    return _load("AutoTokenizer", folder)


def load_module(folder: Path, dtype: Any) -> FlaxBert:
    config = _load("AutoConfig", folder)
    check_choice("encoder type", config.model_type, _MODULES)
    check_choice("encoder activation", config.hidden_act, ["gelu"])
    embedding = getattr(config, "position_embedding_type", "absolute")
    check_choice("encoder position embedding", embedding, ["absolute"])
    module = _MODULES[config.model_type]
    return module(
        **{ours: getattr(config, theirs) for ours, theirs in _FIELDS.items()},
        first_position=config.pad_token_id + 1 if module is FlaxRoberta else 0,
        dtype=dtype,
    )


def _read_tensors(folder: Path) -> dict[str, np.ndarray]:
    tensors: dict[str, np.ndarray] = {}
    for path in _matching(folder, _WEIGHTS):
        try:
            tensors |= safetensors.numpy.load_file(path)
        except safetensors.SafetensorError as error:
            raise InputError(f"{path} is damaged ({brief(error)}). {_MEND}") from error
    # A model saved with a task head has a prefix, and old ones call LayerNorm's gamma and beta.
    return {
        re.sub(r"^(bert|roberta)\.", "", key)
        .replace(".gamma", ".weight")
        .replace(".beta", ".bias"): tensor
        for key, tensor in tensors.items()
    }


def load_params(folder: Path, module: FlaxBert) -> dict[str, Any]:
    """Every parameter of `module`, in float32."""
    tensors = _read_tensors(folder)
    tokens = np.zeros((1, 2), np.int32)
    shapes = jax.eval_shape(module.init, jax.random.key(0), tokens, tokens)["params"]

    def take(key: str, leaf: str, shape: tuple[int, ...]) -> np.ndarray:
        key += ".bias" if leaf == "bias" else ".weight"
        stored_shape = shape[::-1] if leaf == "kernel" else shape
        if key not in tensors or tensors[key].shape != stored_shape:
            raise InputError(
                f"The encoder in {folder} lacks {key} of shape {stored_shape}. {_MEND}"
            )
        tensor = np.asarray(tensors.pop(key), np.float32)
        return tensor.T if leaf == "kernel" else tensor

    params = {}
    for path, expected in traverse_util.flatten_dict(shapes, sep="/").items():
        owner, leaf = path.rsplit("/", 1)
        if owner.startswith("layers/"):
            keys = map(_KEYS[owner].format, range(module.layers))
            params[path] = np.stack([take(key, leaf, expected.shape[1:]) for key in keys])
        else:
            params[path] = take(_KEYS[owner], leaf, expected.shape)
    return traverse_util.unflatten_dict(params, sep="/")
