"""Shell lines: parsing, side effects and comparison of commands."""
