"""The model that `teach` makes: a frozen backbone for context, and a small head for each pixel."""
