"""What importing a large label file costs."""
