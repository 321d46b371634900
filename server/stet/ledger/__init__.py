"""The dead-end ledger: recorded failures, and the files whose change requires a retest."""
