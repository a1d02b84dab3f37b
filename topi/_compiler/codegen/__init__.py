"""From loops to machine code, as LLVM IR through llvmlite."""
