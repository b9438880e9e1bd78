"""What flakebot knows and does."""
