"""A language-independent tree of lines, which also exists for text with syntax errors."""
