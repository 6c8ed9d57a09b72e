"""How often intervals hold the truth, on made-up data whose truth is known."""
