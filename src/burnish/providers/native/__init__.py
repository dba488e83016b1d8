"""Providers' own APIs. Each module imports its SDK only when its model is started."""
