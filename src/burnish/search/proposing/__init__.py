"""Both ends of a call to the optimizer: writing the request, and vetting the proposal."""
