"""Runs the hand-written tests of PyTorch on Hekla."""
