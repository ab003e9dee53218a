"""Accuracy by batch, and whether a batch looks unlike the earlier ones. A batch is a segment."""
