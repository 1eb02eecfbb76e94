"""Saves a gradient, vectors and probabilities from however many devices this process has."""

import json
import sys

import jax
import numpy as np
import optax

import seg_jax
from seg_jax.data.splits import load_splits
from seg_jax.methods.cosine import CosineTuning
from seg_jax.methods.table import build_method
from seg_jax.runtime import parallel


def tuning_gradient(config, accumulate, rate=1.0):
    """Of the cosine loss without dropout, on one batch that holds the whole training split."""
    method = CosineTuning({}, config.encoder.to_dict())
    method.encoder.module = method.encoder.module.clone(dropout=0.0, attention_dropout=0.0)
    inputs = method.prepare(load_splits(config.data)["train"])
    (batch,) = method.batches(inputs, 600, np.random.default_rng(0))[1]
    assert not batch["real"][-1].any()  # An empty tray must count for nothing.
    params, optimizer = method.init(None), optax.sgd(1.0)
    traced = str(jax.make_jaxpr(method.loss)(params, batch, jax.random.key(0)))
    assert ("policy=None" in traced) == config.encoder.remat
    state = {"params": method.init(None), "optimizer": optimizer.init(params), "step": np.int32(0)}
    step = parallel.train_step(method.loss, optimizer, accumulate)
    moved = jax.tree.map(
        np.subtract, params, step(parallel.replicate(state), batch, 0, rate)[0]["params"]
    )
    return np.concatenate([np.ravel(leaf) for leaf in jax.tree.leaves(moved)])


def compute(overrides):
    """Returns the method, its parameters, a batch, and what was computed from them."""
    config = seg_jax.load_config("configs/dot_bilstm.py", overrides)
    method = build_method(config.to_dict())
    documents = load_splits(config.data)["train"]
    params = jax.tree.map(np.array, method.init(jax.random.key(0)))

    # On four devices the shards hold 13, 1, 5 and no gaps: the last is all padding.
    ids = np.zeros((5, 8), np.int32)
    ids[0], ids[1, :7], ids[2, :2], ids[4, :3], ids[4, 3:7] = 1, 2, 3, 4, 5
    random = np.random.default_rng(0)
    batch = {
        "sentences": random.normal(size=(5, 8, 16)).astype(np.float32),
        "ids": ids,
        "ends": random.random((5, 8)) < 0.3,
    }
    optimizer = optax.sgd(1.0)
    state = {"params": params, "optimizer": optimizer.init(params), "step": np.int32(0)}
    step = parallel.train_step(method.loss, optimizer)
    state, loss = step(parallel.replicate(jax.tree.map(np.array, state)), batch, 0, 1.0)
    moved = jax.tree.map(lambda old, new: np.ravel(old - new), params, state["params"])
    return (
        method,
        params,
        batch,
        {
            "devices": jax.local_device_count(),
            "tuning_gradient": tuning_gradient(config, accumulate=2),
            "gradient": np.concatenate(jax.tree.leaves(moved)),
            "loss": np.array(loss),
            "vectors": method.encoder.encode([s for d in documents for s in d.sentences]),
            "probabilities": np.concatenate(
                [x.probabilities for x in method.predict(params, method.prepare(documents))]
            ),
        },
    )


if __name__ == "__main__":
    np.savez(sys.argv[1], **compute(json.loads(sys.argv[2]))[-1])
