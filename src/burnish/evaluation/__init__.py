"""Scores prompts on rows, and decides whether one is better than another."""
