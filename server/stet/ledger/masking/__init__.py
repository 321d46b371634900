"""Removes secrets from text before it is stored, because the ledger is committed."""
