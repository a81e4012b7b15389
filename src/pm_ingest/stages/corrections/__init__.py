"""People's masks and decisions: where they are, and which capture each belongs to."""
