"""SIMD lanes, compiling with numba, and the choice of a processor."""
