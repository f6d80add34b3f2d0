"""Summaries: small data that adds, so that mappers can work apart."""
