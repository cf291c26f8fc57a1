"""One worker program per peer."""
