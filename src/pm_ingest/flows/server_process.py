"""A Prefect server that ends with the command that started it, even if that is killed."""

import sys
import threading
import time
from contextlib import suppress

import psutil
import uvicorn
from prefect.server.api.server import create_app


def main(host: str, port: str, owner_id: str, kind: str) -> None:
    app = create_app(ephemeral=kind == "temporary", final=True)
    config = uvicorn.Config(app, host, int(port), log_level="error", timeout_graceful_shutdown=2)
    server = uvicorn.Server(config)

    def stop_with_owner() -> None:
        with suppress(psutil.NoSuchProcess):
            owner = psutil.Process(int(owner_id))
            while owner.is_running() and owner.status() != psutil.STATUS_ZOMBIE:
                time.sleep(1)
        server.should_exit = True

    threading.Thread(target=stop_with_owner, daemon=True).start()
    server.run()


if __name__ == "__main__":
    main(*sys.argv[1:])
