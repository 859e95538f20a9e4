"""Policies for maintenance."""
