"""Results as frozen records, prediction from them, and the file that they are saved in."""
