"""The token-level method: an encoder that reads many sentences at once, trained end to end.

    python -m seg_jax.main --config=configs/long_context.py          # on the built-in sample
    python -m seg_jax.main --config=configs/long_context.py:en_city  # ModernBERT, on an accelerator

The bare recipe suits a CPU and a few hundred documents. A preset has the window, the rate, the
epochs and the side losses of Yu et al. 2023, and has never been trained to its end.
"""

from ml_collections import ConfigDict

from seg_jax import apply_preset, default_config


def get_config(preset: str = "") -> ConfigDict:
    config = default_config(
        "long_context",
        window=256,
        overlap=0.5,
        shuffle=0.5,
        topic_weight=0.3,
        tssp_weight=0.0,
        cssl_weight=0.0,
    )
    config.encoder.name = "sentence-transformers/all-MiniLM-L6-v2"
    config.train.batch_size = 8
    config.train.epochs = 4
    config.train.learning_rate = 1e-3
    config.train.encoder_learning_rate = 1.5e-4
    config.train.warmup_steps = 20
    config.train.decay = "cosine"
    config.train.weight_decay = 0.01
    config.train.clip_norm = 1.0
    if not preset:
        return config

    apply_preset(config, preset, english_encoder="modernbert")
    # The other encoders take no more than 512 tokens, and get as many in a step.
    config.model.window = 2048 if "ModernBERT" in config.encoder.name else 512
    config.train.batch_size = 8 * 2048 // config.model.window
    config.model.update(shuffle=0.0, encoder_dropout=True, tssp_weight=1.0, cssl_weight=0.5)
    config.encoder.update(dtype="bfloat16", remat=True)
    config.train.update(epochs=5, encoder_learning_rate=5e-5, warmup_steps=200, validate_every=500)
    return config
