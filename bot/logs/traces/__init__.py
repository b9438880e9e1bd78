"""One parser for each language's stack traces."""
