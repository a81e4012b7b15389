"""The papers' architectures and losses, which know nothing of datasets."""
