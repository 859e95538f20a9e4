"""Policies for dynamic VRPTW."""
