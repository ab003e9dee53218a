"""Near-duplicates: the same picture, resized, recompressed or lightly cropped. It needs no model.

`likeness` says how far apart two pictures are, `search` finds the near ones among many, and
`groups` keeps them together when a fifth of the images is held out.
"""
