"""The scoring loop on a GPU, against the bare forward pass and the CPU."""
