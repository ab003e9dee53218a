"""A project to try the product on."""
