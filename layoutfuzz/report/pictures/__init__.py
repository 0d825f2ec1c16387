"""Pictures of layouts and findings: what they hold, which part of a large one is shown, and how each is drawn."""
