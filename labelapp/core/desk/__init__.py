"""What annotators store besides answers: notes and keys."""
