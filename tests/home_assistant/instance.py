"""A real Home Assistant, set up and driven through its web API as its own pages do."""

import json
import secrets
import subprocess
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import ProxyHandler, Request, build_opener

from tests.support.waiting import wait_until

ENVIRONMENT = Path(__file__).parents[2] / ".venv-home-assistant"

_ADDRESS = "http://127.0.0.1:8123/"
_START_S = 240


class HomeAssistant:
    def __init__(self, folder, configuration):
        self._folder, self._token = folder, None
        self.log = folder / "output.log"
        (folder / "configuration.yaml").write_text(configuration)

    def start(self):
        command = [ENVIRONMENT / "bin/hass", "--skip-pip", "--config", self._folder]
        with self.log.open("a") as log:
            self._process = subprocess.Popen(command, stdout=log, stderr=log)
        if self._token is None:
            wait_until(lambda: self._try("api/onboarding"), "onboarding", _START_S)
            self._token = self._make_owner()
        wait_until(lambda: self._try("api/config").get("state") == "RUNNING", "start", _START_S)
        assert not self._call("api/config")["recovery_mode"]

    def stop(self):
        self._process.terminate()
        self._process.wait()

    def add_mqtt(self, port):
        flow = self._call("api/config/config_entries/flow", {"handler": "mqtt"})
        other = {"set_client_cert": False, "set_ca_cert": "off", "transport": "tcp"}
        settings = {"broker": "127.0.0.1", "port": port, "other_settings": other}
        result = self._call(f"api/config/config_entries/flow/{flow['flow_id']}", settings)
        assert result["type"] == "create_entry", result

    def entities(self):
        return {entity["entity_id"]: entity for entity in self._call("api/states")}

    def states(self):
        return {entity_id: entity["state"] for entity_id, entity in self.entities().items()}

    def wait_for(self, expected):
        """Until the entities have all of these states at once."""
        with suppress(TimeoutError):
            wait_until(lambda: expected.items() <= self.states().items())
            return
        states = self.states()
        wrong = {key: states.get(key) for key in expected if states.get(key) != expected[key]}
        assert not wrong, wrong

    def press(self, entity_id):
        self._call("api/services/button/press", {"entity_id": entity_id})

    def _make_owner(self):
        user = {"name": "owner", "username": "owner", "password": secrets.token_hex()}
        grant = self._call("api/onboarding/users", user | {"client_id": _ADDRESS, "language": "en"})
        form = {"grant_type": "authorization_code", "code": grant["auth_code"]}
        return self._call("auth/token", urlencode(form | {"client_id": _ADDRESS}))["access_token"]

    def _try(self, path):
        assert self._process.poll() is None, self.log.read_text()
        with suppress(OSError):
            return self._call(path)
        return {}

    def _call(self, path, body=None):
        data = json.dumps(body) if isinstance(body, dict) else body
        headers = {"Authorization": f"Bearer {self._token}"} if self._token else {}
        request = Request(_ADDRESS + path, data and data.encode(), headers)
        with build_opener(ProxyHandler({})).open(request, timeout=60) as response:
            return json.load(response)
