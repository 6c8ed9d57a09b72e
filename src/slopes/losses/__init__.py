"""What one row costs, and the penalties on the slopes. `protocol.py` says what a loss must have."""
