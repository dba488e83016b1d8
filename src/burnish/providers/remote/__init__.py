"""What all models behind an address share: routes, keys, prices and the reading of errors."""
