"""Fitted transforms, which add features to a Dataset."""
