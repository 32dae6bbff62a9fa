"""Compiles a sampler's step into fused, threaded loops, and drives it."""
