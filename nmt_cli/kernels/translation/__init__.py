"""int8 kernels for translation."""
