"""The rule `discarded-work`: content that exists nowhere else and is not the agent's own.

`predicted` applies it before a command runs, and `observed` to the changes that a command made.
"""
