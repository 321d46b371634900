"""The handlers of `workspace/executeCommand`. Each module is imported on first use."""
