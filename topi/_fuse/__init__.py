"""The graph compiler behind `fuse`. `docs/architecture.md` lists its stages."""
