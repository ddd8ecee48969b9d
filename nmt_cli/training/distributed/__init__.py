"""Training in several processes: ranks, their gradients, and their supervisor."""
