"""Around every provider, once: the journal, the cache, the meters, rate limits and retries."""
