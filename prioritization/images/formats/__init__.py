"""One reader for each family of image files. `decoding` makes pictures of what they read."""
