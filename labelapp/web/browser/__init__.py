"""The image browser's page, for any feature that has entries to show."""
