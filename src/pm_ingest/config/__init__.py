"""Recipes, instrument profiles, limits and errors."""
