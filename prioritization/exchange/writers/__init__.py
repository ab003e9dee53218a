"""A module for each format that labels are exported in, and what they share."""
