"""bf16 and fp32 kernels for training, forward and backward."""
