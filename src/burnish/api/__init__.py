"""The functions that `import burnish` offers."""
