"""The attention model of Kool, van Hoof and Welling (2019)."""
