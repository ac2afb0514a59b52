"""From kernels in Python to machine code, which later processes load without importing numba."""
