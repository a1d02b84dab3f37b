"""What a reduction computes: records of aggregations, their terms and their states."""
