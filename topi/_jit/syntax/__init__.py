"""What is done once for a function: its source is found, flattened and rewritten."""
