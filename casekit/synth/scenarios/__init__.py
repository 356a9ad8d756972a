"""Each scenario fills a `Recording` and returns what it planted."""
