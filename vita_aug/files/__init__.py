"""Images, weights and checkpoints on disk."""
