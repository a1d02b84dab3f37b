"""`jit`: find stretches of array code in any function, guard them, and run them as graphs."""
