"""Pictures of results. Each function returns a matplotlib figure."""
