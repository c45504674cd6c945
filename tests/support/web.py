"""A client for the web app's JSON API, on a real loopback server."""

import json

import httpx


class ApiClient:
    """Each method asserts the response's `status` and returns its JSON, or its error message if that is not 200."""

    def __init__(self, base_url):
        self.http = httpx.Client(base_url=base_url, trust_env=False, timeout=90)

    def request(self, method, path, status=200, **options):
        response = self.http.request(method, f"api/{path}", **options)
        assert response.status_code == status, response.text
        return response.json() if status == 200 else response.json()["error"]

    def get(self, path, status=200, **parameters):
        return self.request("GET", path, status, params=parameters)

    def post(self, path, status=200, **body):
        return self.request("POST", path, status, json=body)

    def upload(self, name, text):
        return self.request("POST", "uploads", params={"name": name}, content=text.encode())["upload"]

    def ask(self, request):
        """Run a turn in project 1, and return the new state."""
        return self.post("projects/1/turns", request=request)["state"]

    def apply_option(self, state, option):
        body = {"version": state["chart"]["version"], "edits": option["edits"], "summary": option["summary"]}
        return self.post("projects/1/edits", **body)["state"]

    def get_numbers(self, state):
        """Return the Numbers tab of the current chart as {label: value}."""
        rows = self.get(f"projects/1/versions/{state['chart']['version']}/numbers")["rows"]
        return {" / ".join(row[:-1]): float(row[-1].replace(",", "")) for row in rows}

    def iter_statuses(self):
        with self.http.stream("GET", "api/projects/1/events") as response:
            yield from (json.loads(line.removeprefix("data: ")) for line in response.iter_lines() if line)
