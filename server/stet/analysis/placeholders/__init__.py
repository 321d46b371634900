"""Detects placeholders: comments and ellipses that stand in for omitted code."""
