"""A run under a plan, where a write is only collected and gives a placeholder."""
