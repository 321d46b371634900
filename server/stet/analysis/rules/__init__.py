"""One module per rule. `registry.py` describes the interface and lists the rules."""
