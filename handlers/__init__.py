"""What comes in: webhooks, commands, web requests and the command line."""
