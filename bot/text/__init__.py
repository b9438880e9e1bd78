"""Every word that a user reads on GitHub."""
