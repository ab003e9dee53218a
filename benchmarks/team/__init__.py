"""Labelling at scale: large pools, many annotators, and the pages that leads watch."""
