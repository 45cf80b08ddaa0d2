"""scikit-learn: its estimators, their outputs, metadata routing, scorers and splitters."""
