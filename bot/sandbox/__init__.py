"""A stateful stand-in for GitHub and the CI servers."""
