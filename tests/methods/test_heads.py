import jax
import numpy as np
import pytest

from seg_jax import InputError
from seg_jax.data.document import Article, Section
from seg_jax.data.sentences import get_splitter
from seg_jax.methods.table import build_method


def document(*segments):
    sections = [Section("rain\n" * (n - 1) + "coin") for n in segments]
    return Article(f"d{sum(segments)}", sections).split(get_splitter("lines"))


def test_an_epochs_loss_is_the_cross_entropy_of_every_gap_once(tiny_config):
    method = build_method(tiny_config(model__dropout=0.0).to_dict())
    inputs = method.prepare([document(2, 2), document(1), document(3), document(1, 1, 1)])
    params = method.init(jax.random.key(0))
    count, batches = method.batches(inputs, 2, np.random.default_rng(0))
    losses = [jax.jit(method.loss)(params, batch, jax.random.key(0)) for batch in batches]
    probabilities = np.concatenate([x.probabilities for x in method.predict(params, inputs)])
    labels = np.array([0, 1, 0, 0, 0, 1, 1])
    expected = -np.log(np.where(labels, probabilities, 1 - probabilities)).sum()
    assert len(losses) == count
    np.testing.assert_allclose(np.sum(losses, axis=0), [expected, 7], rtol=1e-5)


def test_dropout_follows_the_key(tiny_config):
    method = build_method(tiny_config().to_dict())
    (batch,) = method.batches(method.prepare([document(4, 4)]), 1, np.random.default_rng(0))[1]
    params, loss = method.init(jax.random.key(0)), jax.jit(method.loss)
    first, again, other = (float(loss(params, batch, jax.random.key(n))[0]) for n in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("name", ["dot_bilstm", "local_transformer"])
def test_a_document_longer_than_any_row_is_predicted_whole(tiny_config, name):
    method = build_method(tiny_config(name).to_dict())
    params = method.init(jax.random.key(0))
    outputs = method.predict(params, method.prepare([document(100), document(1500)]))
    short, long = (output.probabilities for output in outputs)
    assert (len(short), len(long)) == (99, 1499)
    np.testing.assert_allclose(long[-10:], short[-10:], atol=1e-5)


def test_the_transformer_refuses_a_document_past_its_length_and_names_the_local_one(tiny_config):
    method = build_method(tiny_config("transformer").to_dict())
    method.check([document(1024)])
    with pytest.raises(InputError, match=r"'d1025' has 1025 sentences.*local_transformer"):
        method.check([document(3), document(1025)])


def test_heads_must_divide_the_encoders_width(tiny_config):
    with pytest.raises(InputError, match=r"model\.heads is 5.*16"):
        build_method(tiny_config("transformer", model__heads=5).to_dict())
