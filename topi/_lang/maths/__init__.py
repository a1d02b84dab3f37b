"""Numbers in registers: element types, elementwise operations, and expressions of them."""
