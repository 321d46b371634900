"""The policy that decides on every agent's tool calls.

A front end describes an event with the classes in `models` and passes it to `handlers`.
"""
