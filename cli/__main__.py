"""`python -m uema.cli`, which is how a detached daemon is started."""

from uema.cli.main import main

if __name__ == "__main__":
    main()
