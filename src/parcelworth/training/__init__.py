"""Folds, pipelines, tuning, blending and the effort presets."""
