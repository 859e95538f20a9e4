"""Deep Policy Dynamic Programming (Kool, van Hoof, Gromicho and Welling 2022)."""
