"""What labels tell: accuracy, sign-off, when to stop, and agreement between people."""
