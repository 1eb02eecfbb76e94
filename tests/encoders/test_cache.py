import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from seg_jax import InputError
from seg_jax.data.article import Article, Section
from seg_jax.encoders import SentenceEncoder, cache
from seg_jax.text.sentences import get_splitter
from tests import tiny


def documents(*texts):
    return [Article("id", [Section(text)]).split(get_splitter("lines")) for text in texts]


DOCUMENTS = documents("rain\nsnow coin", "goal", "wage\nteam\nwind", "ball")


@pytest.fixture(scope="module")
def encoder(tiny_encoder):
    return SentenceEncoder(str(tiny_encoder))


def test_vectors_are_encoded_once_across_shards_and_then_mapped(encoder, empty_cache, monkeypatch):
    monkeypatch.setattr(cache, "_SHARD_SENTENCES", 3)
    expected = [encoder.encode(document.sentences) for document in DOCUMENTS]
    cache.document_vectors(encoder, DOCUMENTS)
    assert len(list(empty_cache.glob("vectors/*"))) == 3
    monkeypatch.delattr(SentenceEncoder, "encode_tokens")
    for found, vectors in zip(cache.document_vectors(encoder, DOCUMENTS), expected, strict=True):
        assert isinstance(found, np.memmap)
        np.testing.assert_allclose(found, vectors, atol=1e-6)


def test_the_key_follows_weights_settings_and_text_but_not_the_folder(
    encoder, empty_cache, tmp_path
):
    def files_after(encoder, texts=DOCUMENTS):
        cache.document_vectors(encoder, texts)
        return len(list(empty_cache.glob("vectors/*")))

    copy = str(tiny.write_encoder(tmp_path / "copy"))
    assert files_after(encoder) == files_after(SentenceEncoder(copy)) == 1
    assert (
        files_after(encoder, documents("rain snow\ncoin", "goal", "wage\nteam\nwind", "ball")) == 2
    )
    assert files_after(SentenceEncoder(copy, pooling="max")) == 3
    assert files_after(SentenceEncoder(copy, max_tokens=6)) == 4
    assert files_after(SentenceEncoder(copy, dtype="bfloat16")) == 5
    assert files_after(SentenceEncoder(str(tiny.write_encoder(tmp_path / "copy", seed=1)))) == 6


@pytest.mark.parametrize(
    "damage",
    [
        lambda b: b"",
        lambda b: b[:-40],
        lambda b: b[:20] + b"{(" + b[22:],
        lambda b: b[:200] + b"1234" + b[204:],
    ],
    ids=["empty", "cut", "header", "values"],
)
def test_a_damaged_file_is_named_and_deleting_it_mends_it(encoder, empty_cache, damage):
    expected = np.concatenate(cache.document_vectors(encoder, DOCUMENTS))
    (path,) = empty_cache.glob("vectors/*")
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=f"{path.name} is damaged. Delete it"):
        cache.document_vectors(encoder, DOCUMENTS)
    path.unlink()
    np.testing.assert_array_equal(
        np.concatenate(cache.document_vectors(encoder, DOCUMENTS)), expected
    )


def test_runs_that_start_together_encode_once(tiny_encoder, empty_cache, monkeypatch):
    encode, calls, barrier = SentenceEncoder.encode_tokens, [], threading.Barrier(2)

    def slow(*arguments):
        calls.append(arguments)
        time.sleep(0.3)
        return encode(*arguments)

    def run(_):
        encoder = SentenceEncoder(str(tiny_encoder))
        barrier.wait()
        return cache.document_vectors(encoder, documents("rain snow."))[0]

    monkeypatch.setattr(SentenceEncoder, "encode_tokens", slow)
    with ThreadPoolExecutor(2) as pool:
        np.testing.assert_array_equal(*pool.map(run, range(2)))
    assert len(calls) == 1
