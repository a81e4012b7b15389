"""`teach` and `predict`: where models meet the pipeline's own reading of files."""
