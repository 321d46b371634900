"""The kinds of artifact that the rule `tool-artifact` finds."""
