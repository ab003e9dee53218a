"""What several benchmarks use: data, cached results and Markdown."""
