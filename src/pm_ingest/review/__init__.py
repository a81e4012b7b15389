"""`review`: the report, served to its user's own browser, with zoom and decisions."""
