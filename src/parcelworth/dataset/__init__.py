"""From a user's table to the Dataset that estimators see, by one Preprocessor."""
