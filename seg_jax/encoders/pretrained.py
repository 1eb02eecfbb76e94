"""Converts a Hugging Face model's folder to our module and its parameters, and back."""

import json
import re
import shutil
from pathlib import Path
from typing import Any

import jax
import numpy as np
import safetensors
import safetensors.numpy
from flax import traverse_util

from seg_jax.encoders import files
from seg_jax.encoders.bert import FlaxBert, FlaxRoberta
from seg_jax.errors import InputError, brief, check_choice, located
from seg_jax.text.files import parse_json, read_text

_MODULES = {"bert": FlaxBert, "roberta": FlaxRoberta, "xlm-roberta": FlaxRoberta}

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
_TOKEN_TABLE = f"{_KEYS['tokens']}.weight"
_HINT = "Download or copy the encoder again."


def _load(kind: str, folder: Path) -> Any:
    import transformers

    try:
        return getattr(transformers, kind).from_pretrained(folder, trust_remote_code=False)
    except Exception as error:  # The tokenizers library raises bare Exceptions.
        problem = f"Cannot read the encoder in {folder} ({brief(error)})"
        raise InputError(f"{problem}. {_HINT}") from error


def load_tokenizer(folder: Path) -> Any:
    return _load("AutoTokenizer", folder)


def load_bare_tokenizer(folder: Path) -> Any:
    """The model's `tokenizers.Tokenizer`, set to neither pad nor truncate.

    transformers takes seconds to import, so it is asked only for a vocabulary in an older format.
    """
    import tokenizers

    if not (path := folder / "tokenizer.json").exists():
        tokenizer = load_tokenizer(folder).backend_tokenizer
    else:
        try:
            tokenizer = tokenizers.Tokenizer.from_file(str(path))
        except Exception as error:  # It raises bare Exceptions.
            raise InputError(f"{path} is damaged ({brief(error)}). {_HINT}") from error
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


def load_module(folder: Path, dtype: Any, remat: bool = False) -> FlaxBert:
    """The Flax module that the folder's config.json describes, without its parameters."""
    config = _load("AutoConfig", folder)
    check_choice("encoder type", config.model_type, _MODULES)
    check_choice("encoder activation", config.hidden_act, ["gelu"])
    embedding = getattr(config, "position_embedding_type", "absolute")
    check_choice("encoder position embedding", embedding, ["absolute"])
    module = _MODULES[config.model_type]
    return module(
        **{field: getattr(config, key) for field, key in _FIELDS.items()},
        first_position=config.pad_token_id + 1 if module is FlaxRoberta else 0,
        dtype=dtype,
        remat=remat,
    )


def _read_tensors(folder: Path, ending: str = "") -> dict[str, np.ndarray]:
    tensors: dict[str, np.ndarray] = {}
    for path in files.matching(folder, files.WEIGHTS):
        try:
            with safetensors.safe_open(path, "numpy") as file:
                keys = file.keys()
                tensors |= {key: file.get_tensor(key) for key in keys if key.endswith(ending)}
        except safetensors.SafetensorError as error:
            raise InputError(f"{path} is damaged ({brief(error)}). {_HINT}") from error
    # A model saved with a task head has a prefix, and old ones call LayerNorm's gamma and beta.
    return {
        re.sub(r"^(bert|roberta)\.", "", key)
        .replace(".gamma", ".weight")
        .replace(".beta", ".bias"): tensor
        for key, tensor in tensors.items()
    }


def _no_token_table_error(encoder: object) -> InputError:
    return InputError(f"The encoder {encoder} lacks {_TOKEN_TABLE}. Choose a BERT or a RoBERTa.")


def fetch_for_token_table(name: str, revision: str) -> files.EncoderFiles:
    """Fetches the files of a model of any family whose token table has BERT's name.

    config.json does not show that name, so for other families it is looked up before the download.
    """
    encoder = files.EncoderFiles(name, revision)
    if not files.matching(encoder.folder, files.WEIGHTS):
        with located(path := encoder.folder / "config.json"):
            config = parse_json(read_text(path), _HINT)
        if not isinstance(config, dict) or config.get("model_type") not in list(_MODULES):
            tensors = encoder.tensors_on_the_hub()
            if tensors and not any(tensor.endswith(_TOKEN_TABLE) for tensor in tensors):
                raise _no_token_table_error(name)
    encoder.fetch()
    return encoder


def load_token_table(folder: Path) -> np.ndarray:
    """A vector for each token, in float32, without reading the other weights."""
    if not (tables := list(_read_tensors(folder, _TOKEN_TABLE).values())):
        raise _no_token_table_error(f"in {folder}")
    return tables[0].astype(np.float32, copy=False)


def _checkpoint_keys(path: str, layers: int) -> list[str]:
    """The checkpoint's keys for one of our parameters: one for each layer, if it is stacked."""
    owner, leaf = path.rsplit("/", 1)
    key = _KEYS[owner] + (".bias" if leaf == "bias" else ".weight")
    return [key.format(layer) for layer in range(layers)] if "{}" in key else [key]


def _checkpoint_views(path: str, tensor: np.ndarray) -> np.ndarray:
    """A view of our parameter with a tensor for each checkpoint key, and kernels transposed."""
    tensor = tensor if path.startswith("layers/") else tensor[None]
    return tensor.swapaxes(-1, -2) if path.endswith("/kernel") else tensor


def load_params(folder: Path, module: FlaxBert) -> dict[str, Any]:
    """Every parameter of `module`, in float32."""
    tensors = _read_tensors(folder)
    tokens = np.zeros((1, 2), np.int32)
    shapes = jax.eval_shape(module.init, jax.random.key(0), tokens, tokens)["params"]
    params = {}
    for path, expected in traverse_util.flatten_dict(shapes, sep="/").items():
        params[path] = np.empty(expected.shape, np.float32)
        keys, views = _checkpoint_keys(path, module.layers), _checkpoint_views(path, params[path])
        for key, view in zip(keys, views, strict=True):
            if key not in tensors or tensors[key].shape != view.shape:
                problem = f"The encoder in {folder} lacks {key} of shape {view.shape}"
                raise InputError(f"{problem}. {_HINT}")
            view[...] = tensors.pop(key)
    return traverse_util.unflatten_dict(params, sep="/")


def copy(source: Path, target: Path, params: Any = None) -> None:
    """Copies a model's files to a new folder, with any `params` in place of its weights."""
    target.mkdir(exist_ok=True)
    for file in files.matching(source, files.ALL):
        if params is None or file.suffix != ".safetensors":
            shutil.copyfile(file, target / file.name)
    if params is None:
        return
    config = json.loads((source / "config.json").read_bytes())
    config.pop("torch_dtype", None)
    (target / "config.json").write_text(json.dumps({**config, "dtype": "float32"}, indent=2))
    # We have no use for the pooler, but transformers would miss it.
    tensors = {k: v for k, v in _read_tensors(source).items() if k.startswith("pooler.")}
    for path, tensor in traverse_util.flatten_dict(jax.device_get(params), sep="/").items():
        views = _checkpoint_views(path, tensor)
        tensors.update(zip(_checkpoint_keys(path, len(views)), views, strict=True))
    tensors = {key: np.ascontiguousarray(value, np.float32) for key, value in tensors.items()}
    (target / files.WEIGHTS[0]).write_bytes(safetensors.numpy.save(tensors, {"format": "pt"}))
