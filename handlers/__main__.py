"""`python -m handlers`: the `flakebot` command, where only its requirements are installed."""

from handlers.cli import main

if __name__ == "__main__":
    main(prog_name="flakebot")
