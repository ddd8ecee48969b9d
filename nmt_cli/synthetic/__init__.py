"""Pairs of which a model wrote one side: back-translation and distillation for `nmt run`."""
