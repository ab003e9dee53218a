"""Loads a new model or a corrected spec, and puts it in force."""
