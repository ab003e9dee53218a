"""The names under which embeddings are stored."""

# Before an image-text encoder's name. As the second opinion, the same model gives other vectors.
WITH_WORDS = "with words: "
