"""Models of the programs that delete or overwrite files, or that compute their operands."""
