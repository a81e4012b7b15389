"""Photos of one leaf on a plain backdrop."""
