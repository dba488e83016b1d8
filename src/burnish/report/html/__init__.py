"""A result as one page that needs no network."""
