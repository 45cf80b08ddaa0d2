"""What is kept on disk: checkpoints, and the history of their scores."""
