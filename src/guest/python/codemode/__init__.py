"""Reach the gateway from a script."""
