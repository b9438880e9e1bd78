"""The load run: latency, API calls, writes and memory of one real server process."""
