"""From a graph to launches of loops. `pipeline.py` runs the passes in their order."""
