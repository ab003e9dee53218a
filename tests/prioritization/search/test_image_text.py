import numpy as np
import pytest

from prioritization.errors import InputError
from prioritization.search.image_text import ImageTextEncoder
from prioritization.search.words import telling_words
from tests.encoders import COLOURS, write_encoder, write_text_encoder


@pytest.mark.parametrize("kind", ["Siglip", "CLIP"])
def test_words_and_images_meet(tmp_path, kind):
    encoder = ImageTextEncoder(write_text_encoder(tmp_path, kind=kind), device="cpu")
    images = encoder.embed([np.full((20, 30, 3), each, np.uint8) for each in COLOURS.values()])
    words = encoder.embed_texts(["RED", "green", "Blue", "too many words " * 50])
    np.testing.assert_allclose(words[:3] @ images.T, np.eye(3), atol=0.3)
    assert encoder.embed([np.zeros((1, 5), np.uint8)]).shape == (1, encoder.width)


def test_a_folder_that_cannot_read_words_is_refused(tmp_path):
    with pytest.raises(InputError, match="does not take both images and words"):
        ImageTextEncoder(write_encoder(tmp_path / "images only"))
    write_text_encoder(tmp_path)
    for file in tmp_path.glob("tokenizer*"):
        file.unlink()
    with pytest.raises(InputError, match="could not be loaded"):
        ImageTextEncoder(str(tmp_path))


def test_a_word_that_suits_the_whole_pool_tells_nothing():
    words = np.eye(12)
    pool = words[0] + np.random.default_rng(0).normal(0, 0.05, (200, 12))
    pool[:20] += words[5]
    assert list(telling_words(pool[:20], pool, words)) == [5]
    assert list(telling_words(pool[100:120], pool, words)) == []
