"""The experiments of the PromISe paper."""
