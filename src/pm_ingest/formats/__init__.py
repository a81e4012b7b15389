"""Decoding that adapters share."""
