"""The corpus on disk: entries, what is expected of them, and their reproducers."""
