"""scikit-learn's cross-validation functions, on this library's loop and metrics."""
