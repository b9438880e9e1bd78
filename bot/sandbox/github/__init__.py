"""GitHub: what it holds, the webhooks that it sends and the API that it serves."""
