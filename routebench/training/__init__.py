"""Trains the learned solvers. Labels are made by the runner, like any other results."""
