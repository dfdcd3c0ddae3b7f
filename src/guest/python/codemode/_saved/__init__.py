"""Saved scripts: how one is read and made."""
