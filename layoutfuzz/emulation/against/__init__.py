"""`--against`: each launch also runs on a second opinion, and the two results are compared."""
