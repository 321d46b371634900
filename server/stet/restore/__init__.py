"""`stet restore`: plans the repair of damaged files, writes it, and undoes it."""
