"""What photographs at camera size cost: an earlier commit against this tree."""
