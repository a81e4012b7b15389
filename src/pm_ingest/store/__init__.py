"""Datasets on disk: shards, versions, verification and the reader."""
