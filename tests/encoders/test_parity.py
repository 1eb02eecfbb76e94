"""Our encoder against PyTorch's."""

import jax
import numpy as np
import pytest
import transformers

from seg_jax.encoders import FlaxBert, FlaxRoberta, SentenceEncoder, pretrained

torch = pytest.importorskip("torch", reason="needs the `oracle` extra")

SENTENCES = [
    "The harbour silted up in 1840.",
    "Die Stadt liegt an der Mündung der Müritz, 12 km südlich.",
    "No",
    "Prices rose 3.5% — 東京 🙂!",
    "It rained, and " * 60,
]


@pytest.mark.hub
@pytest.mark.parametrize(
    ("name", "module"),
    [
        ("sentence-transformers/all-MiniLM-L12-v2", FlaxBert),
        ("FacebookAI/roberta-base", FlaxRoberta),
        ("google-bert/bert-base-german-cased", FlaxBert),
    ],
)
def test_real_vectors_equal_pytorchs_packed_or_not(name, module):
    encoder = SentenceEncoder(name)
    assert type(encoder.module) is module
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    batch = tokenizer(SENTENCES, padding=True, truncation=True, max_length=128, return_tensors="pt")
    with torch.no_grad():
        states = transformers.AutoModel.from_pretrained(name)(**batch).last_hidden_state.numpy()
    tokens, mask = batch["input_ids"].numpy(), batch["attention_mask"].numpy()

    def mean(states):
        return np.mean(states, axis=1, where=mask[..., None] > 0)

    packed = encoder.encode(SENTENCES)
    unpacked = mean(
        np.asarray(jax.jit(encoder.module.apply)({"params": encoder.params}, tokens, mask))
    )
    np.testing.assert_allclose(packed, mean(states), atol=1e-4, rtol=0)
    np.testing.assert_allclose(packed, unpacked, atol=1e-4, rtol=0)


@pytest.mark.parametrize("stored", ["float32", "float16", "bfloat16"])
@pytest.mark.parametrize("kind", ["bert", "roberta", "xlm-roberta"])
def test_every_token_of_a_random_model_equals_pytorchs(kind, stored, tmp_path):
    torch.manual_seed(0)
    sizes = {
        "hidden_size": 16,
        "intermediate_size": 24,
        "num_hidden_layers": 3,
        "num_attention_heads": 2,
    }
    config = transformers.AutoConfig.for_model(kind, vocab_size=30, **sizes)
    model = transformers.AutoModelForMaskedLM.from_config(config).eval()
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter, std=0.5)
    model.to(getattr(torch, stored)).save_pretrained(tmp_path, max_shard_size="10KB")
    tokens = np.random.default_rng(0).integers(2, 30, (2, 9))
    with torch.no_grad():
        expected = model.float().base_model(torch.tensor(tokens)).last_hidden_state

    module = pretrained.load_module(tmp_path, np.float32)
    params = pretrained.load_params(tmp_path, module)
    found = jax.jit(module.apply)({"params": params}, tokens, np.ones_like(tokens))
    np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.hub
@pytest.mark.parametrize(
    "name", ["sentence-transformers/all-MiniLM-L12-v2", "FacebookAI/roberta-base"]
)
def test_a_joined_pair_is_what_the_tokenizer_makes_of_it(name):
    encoder = SentenceEncoder(name)
    left, right = encoder.tokenize(SENTENCES[:2])
    expected = encoder.tokenizer(*SENTENCES[:2], return_token_type_ids=True)
    assert encoder.join([left], [right]).T.tolist() == [
        expected["input_ids"],
        expected["token_type_ids"],
    ]


def test_an_exported_encoder_gives_the_same_pair_vector_in_transformers(tiny_encoder, tmp_path):
    base = SentenceEncoder(str(tiny_encoder))
    random = np.random.default_rng(0)
    params = jax.tree.map(
        lambda x: x + random.normal(0, 0.1, x.shape).astype(np.float32), base.params
    )
    pretrained.copy(tiny_encoder, tmp_path, params)
    left, right = base.tokenize(["rain snow", "coin"])
    ours = base.encode_tokens(params, [base.join([left], [right])], print)

    batch = transformers.AutoTokenizer.from_pretrained(tmp_path)(
        "rain snow", "coin", return_tensors="pt"
    )
    with torch.no_grad():
        theirs = transformers.AutoModel.from_pretrained(tmp_path)(**batch).last_hidden_state.mean(1)
    np.testing.assert_allclose(ours, theirs, atol=1e-5)
