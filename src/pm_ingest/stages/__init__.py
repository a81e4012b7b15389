"""The five stages: discover, process, split, augment, publish."""
