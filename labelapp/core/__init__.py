"""The product's nouns, with their tables and rules. Each imports only those beneath it."""
