"""The web app: a loopback server over `Project` and its events, and the page in `static/`."""
