"""The fitted model, its file, and the scikit-learn estimator."""
