"""Everything that is kept on disk: checkpoints, histories of scores, and stored values."""
