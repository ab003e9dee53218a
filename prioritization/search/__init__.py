"""Finds the images that are like another, or like some words.

`index` searches vectors without reading them all. `image_text` makes vectors of images and words,
`pixels` makes them where there is no model, and `words` describes a set of images.
"""
