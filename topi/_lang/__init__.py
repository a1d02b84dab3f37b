"""The language that loops are written in: buffers, walks, scalars and keys. All LLVM IR is here."""
