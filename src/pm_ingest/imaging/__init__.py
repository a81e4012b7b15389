"""Pure array functions. Arrays are indexed (row, col) and channels come last."""
