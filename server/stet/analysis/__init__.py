"""Analyzes a change to a file and builds its repair. Pure: texts and settings in, findings out."""
