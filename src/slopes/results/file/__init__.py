"""The model file: versioned JSON that holds no rows, and is checked in full when it is read."""
