"""The typed GitHub client."""
