"""Builds the manual as a site: `sphinx-build -W docs build/site`."""

project = "pm-ingest"
copyright = "the pm-ingest developers"
extensions = ["myst_parser"]
myst_heading_anchors = 3
smartquotes = False  # it would print --sheet with a dash, which no shell takes
html_theme_options = {"page_width": "1200px", "sidebar_width": "260px", "fixed_sidebar": False}
