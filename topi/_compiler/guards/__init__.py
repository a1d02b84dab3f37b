"""What a compiled region assumes. Each assumption is recorded where it is first relied on."""
