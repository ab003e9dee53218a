"""The ranking methods. `prioritization.loop` runs them."""
