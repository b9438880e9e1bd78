"""Readers for what goes wrong outside any test runner."""
