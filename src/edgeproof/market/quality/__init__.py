"""What is wrong with data that reads without error."""
