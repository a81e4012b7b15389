"""Joining published datasets into one, without their sources."""
