"""Frames that show many leaves: finding them, naming their places, and following them."""
