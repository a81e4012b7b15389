"""The four papers' models, trained on published datasets. Needs the extra `baselines`."""
