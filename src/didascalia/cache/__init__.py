"""What is costly to compute or to get again, and the identities that it is stored under."""
