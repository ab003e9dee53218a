"""Turns uploads into a pool's images and labels."""
