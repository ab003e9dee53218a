"""What is known of a pool's images beside their labels. Only leads may see it."""
