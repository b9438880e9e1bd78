"""The durable steps that join logs, matching, policy, text and GitHub."""
