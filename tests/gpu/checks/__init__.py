"""The GPU tests, by topic."""
