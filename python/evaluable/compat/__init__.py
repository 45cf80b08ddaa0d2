"""scikit-learn's cross-validation functions and searches, with this library's loop and metrics."""
