"""`stet setup` and `stet doctor`: editing and verifying an agent's configuration."""
