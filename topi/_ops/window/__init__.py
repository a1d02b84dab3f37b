"""Rolling statistics and pooling, on one engine."""
