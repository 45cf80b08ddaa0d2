"""`Learner`, the user's handle on a specification and its fitted model, and what it predicts."""
