"""`python -m pm_ingest`, for when pip's scripts folder is not on the PATH."""

from pm_ingest.cli import main

if __name__ == "__main__":
    main()
