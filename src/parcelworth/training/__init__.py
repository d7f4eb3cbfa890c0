"""Folds, recipes, tuning, stacking and calibration."""
