"""The two forms of a region: a graph of array values, and then loops over memory."""
