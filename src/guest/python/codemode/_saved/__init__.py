"""Saved scripts: how one is read, run and made."""
