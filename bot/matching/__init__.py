"""Failures and issues in, matches out."""
