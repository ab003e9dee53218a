"""Near-duplicates: the same picture, resized, recompressed or lightly cropped. It needs no model.

`likeness` says how far apart two pictures are, `search` finds the near ones among many, and
`groups` joins them. The holdout, the ranker and the lists of `copies` all read those groups.
"""
