"""Classifies the characters of a text as code, comment, string or markup text."""
