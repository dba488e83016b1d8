"""What a run keeps on disk, and whether a folder from someone else may be used."""
