"""What every operator runs on: the dispatch table, the compile cache and the thread pool."""
