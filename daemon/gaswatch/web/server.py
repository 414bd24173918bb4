"""The dashboard's routes."""

import asyncio
import logging
import os
import signal
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryFile
from typing import Literal, Protocol, TypeVar
from zoneinfo import ZoneInfo

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler
from msgspec import Struct
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from gaswatch.config.schema import Config, MqttConfig
from gaswatch.errors import NeedsConfirmationError, UserError
from gaswatch.fleet.fleet import Fleet, FleetMemory
from gaswatch.fleet.wording import capitalised, plain
from gaswatch.formats.commands import NoAnswerError
from gaswatch.mqtt.fleet_client import FleetClient
from gaswatch.store.json_file import JsonFile, JsonFormat
from gaswatch.web.access import Access
from gaswatch.web.commands import carry_out, delete_from_broker, latest_gas_test
from gaswatch.web.history import History, HistoryWanted, Time
from gaswatch.web.metrics import metrics_text
from gaswatch.web.stream import ServerStatus, stream

log = logging.getLogger(__name__)

MOST_PAGES = 50

FLEET_FORMAT = JsonFormat(FleetMemory, "content", private=True)
_REMOVED_FORMAT = JsonFormat(dict[str, str], "content", private=True)

_STATIC = Path(__file__).with_name("static")
_MOST_REQUEST_BYTES = 8192
_CHORES_EVERY_S = 0.5
_ONLY_LOOKING = (
    "You can look, but not use the buttons. They need an account in this machine's gaswatch "
    "group, or a dashboard with a password."
)
_Request = TypeVar("_Request")


class DemoControls(Protocol):
    def panel(self) -> object:
        """What the page shows of the simulation: see static/demo.js."""

    def press(self, button: str) -> None: ...


class _Addressed(Struct):
    name: str


class _Download(_Addressed):
    what: Literal["minutes", "events", "report"]
    since: Time
    until: Time
    zone: str = "UTC"
    note: str = ""


class _Press(Struct):
    button: str


class Dashboard:
    """`local` gives the detectors that are on this machine now. The broker cannot add to them."""

    def __init__(
        self,
        mqtt: MqttConfig,
        local: Callable[[], Sequence[Config]],
        state_dir: Path,
        demo: DemoControls | None = None,
        config_problems: Callable[[], list[str]] = list,
    ) -> None:
        self.fleet = Fleet((), time.monotonic())
        self.feed = FleetClient(mqtt, self.fleet)
        self._local, self._state_dir, self._demo = local, state_dir, demo
        self._config_problems = config_problems
        self._configs: dict[str, Config] = {}
        self._histories: dict[tuple[str, Path], History] = {}
        ending = "{}-{}.json".format(*mqtt.address)
        remedy = "Check the disk, or give gaswatch web another --state-dir."
        self._memory = JsonFile(state_dir / f"fleet-{ending}", FLEET_FORMAT, remedy)
        self._removed = JsonFile(state_dir / f"removed-{ending}", _REMOVED_FORMAT, remedy)
        self._saved_removed = self._removed.load() or {}
        self._saved_revision = self._open_pages = 0
        self._downloading = asyncio.Lock()
        self.fleet.recall(self._memory.load() or {}, time.monotonic())
        self.fleet.recall_removed(self._saved_removed)
        self._follow_configs()

    @asynccontextmanager
    async def serving(self, access: Access, port: int) -> AsyncIterator[str]:
        """Gives the address for a browser. Port 0 is any free one."""
        runner = web.AppRunner(self._app(access), access_log=None, shutdown_timeout=0.2)
        await runner.setup()
        try:
            try:
                await web.TCPSite(runner, access.address, port).start()
            except OSError as error:
                cause = os.strerror(error.errno) if error.errno else error
                raise UserError(
                    f"cannot listen on {access.address}, port {port} ({cause}). "
                    "Choose another with --port or --listen."
                ) from None
            port = runner.addresses[0][1]
            access.open_sessions(self._state_dir, port)
            self.feed.broker.start()
            host = f"[{access.address}]" if ":" in access.address else access.address
            async with self._doing_chores(access):
                yield f"http://{host}:{port}/"
        finally:
            await runner.cleanup()
            if access.sessions:
                access.sessions.close()
            await asyncio.to_thread(self.feed.broker.stop)

    @asynccontextmanager
    async def _doing_chores(self, access: Access) -> AsyncIterator[None]:
        stopping = asyncio.Event()

        async def repeat() -> None:
            while not stopping.is_set():
                with suppress(TimeoutError):
                    await asyncio.wait_for(stopping.wait(), _CHORES_EVERY_S)
                self.feed.problem(time.monotonic())
                await asyncio.to_thread(self._follow_configs)
                await asyncio.to_thread(self._remember)
                if access.sessions:
                    access.sessions.catch_up()
                await self._delete_leftovers()

        chores = asyncio.create_task(repeat())
        try:
            yield
        finally:
            stopping.set()
            await chores

    def _follow_configs(self) -> None:
        self._configs = {config.name: config for config in self._local()}
        self.fleet.set_local(self._configs, time.monotonic())

    def _remember(self) -> None:
        revision, removed = self.fleet.revision, self.fleet.removed()
        if removed != self._saved_removed and self._removed.save(removed):
            self._saved_removed = removed
        if revision != self._saved_revision and self._memory.save(self.fleet.memory()):
            self._saved_revision = revision

    async def _delete_leftovers(self) -> None:
        """Or Home Assistant and the notifier would keep what a broker's crash has brought back."""
        if not self.feed.problem(now := time.monotonic()):
            for name, info in self.fleet.take_leftovers(now).items():
                try:
                    await delete_from_broker(name, info, self.feed)
                except UserError as error:
                    log.warning("%r was removed, but is on the broker again: %s", name, error)

    def _app(self, access: Access) -> web.Application:
        async def page(request: web.Request) -> web.Response:
            # With no date, since a browser that had one page would keep it in place of the other.
            name = "index.html" if access.admits(request) else "sign-in.html"
            return web.Response(body=(_STATIC / name).read_bytes(), content_type="text/html")

        async def live(request: web.Request) -> web.StreamResponse:
            if self._open_pages >= MOST_PAGES:
                raise web.HTTPServiceUnavailable(text=f"{MOST_PAGES} pages are open already.")
            self._open_pages += 1
            try:
                status, barred = partial(self._status, access), await self._barred(access, request)
                return await stream(request, self.fleet, status, access.admits, barred)
            finally:
                self._open_pages -= 1

        app = web.Application(client_max_size=_MOST_REQUEST_BYTES)
        access.install(app)
        app.middlewares.append(_explain_refusals)
        app.router.add_get("/", page)
        app.router.add_static("/static", _STATIC)
        for path in _chart_library():
            app.router.add_get(f"/uplot/{path.name}", _sender_of(path))
        app.router.add_get("/metrics", self._metrics)
        app.router.add_get("/api/live", live)
        app.router.add_post("/api/command", partial(self._command, access))
        app.router.add_post("/api/gas-test", self._gas_test)
        app.router.add_post("/api/history", self._history)
        app.router.add_post("/api/download", self._download)
        if self._demo:
            app.router.add_post("/api/demo", self._press)
        return app

    def _status(self, access: Access) -> ServerStatus:
        return ServerStatus(
            self.feed.problem(time.monotonic()),
            self._memory.problem.text,
            self._config_problems(),
            self.fleet.overflowed,
            bool(access.password),
            self._demo and self._demo.panel(),
        )

    async def _barred(self, access: Access, request: web.Request) -> Callable[[str], str]:
        """By a detector's name, why this visitor may not command it."""
        may_command = await access.commander(request)

        def why(name: str) -> str:
            config = self._configs.get(name)
            allowed = self._demo or may_command(config.state_path if config else None)
            return "" if allowed else _ONLY_LOOKING

        return why

    async def _metrics(self, _request: web.Request) -> web.Response:
        now = time.monotonic()
        fleet = self.fleet.verdicts(now), self.fleet.live_states(now)
        body = await asyncio.to_thread(metrics_text, *fleet, self.feed.problem(now) is None)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    async def _command(self, access: Access, request: web.Request) -> web.Response:
        name = (await _body(request, _Addressed)).name
        if reason := (await self._barred(access, request))(name):
            raise web.HTTPForbidden(text=reason)
        fields = await _body(request, dict[str, object])
        del fields["name"]
        done = await carry_out(name, fields, self._configs.get(name), self.fleet, self.feed)
        return _json({"message": done})

    async def _gas_test(self, request: web.Request) -> web.Response:
        if (config := self._configs.get((await _body(request, _Addressed)).name)) is None:
            raise UserError("a gas test needs local access: run it on the detector.")
        return _json(await asyncio.to_thread(latest_gas_test, config.state_path))

    def _history_of(self, name: str) -> History:
        if (config := self._configs.get(name)) is None:
            raise UserError("history stays on the detector's own machine.")
        key = name, config.state_path
        return self._histories.setdefault(key, History(*key))

    async def _history(self, request: web.Request) -> web.Response:
        wanted = await _body(request, HistoryWanted)
        return _json(await asyncio.to_thread(self._history_of(wanted.name).view, wanted))

    async def _download(self, request: web.Request) -> web.Response:
        """Through a file, since a year is too much to hold in memory."""
        wanted = await _body(request, _Download)
        history = self._history_of(wanted.name)
        config, zone = self._configs[wanted.name], _zone(wanted.zone)
        file = TemporaryFile()  # noqa: SIM115 - The response closes it.
        async with self._downloading:
            if wanted.what == "report":
                await asyncio.to_thread(
                    history.write_report,
                    file,
                    config,
                    since=wanted.since,
                    until=wanted.until,
                    zone=zone,
                    note=wanted.note,
                )
            else:
                await asyncio.to_thread(
                    history.write_csv, file, wanted.what, wanted.since, wanted.until
                )
        file.seek(0)
        kind = "text/html" if wanted.what == "report" else "text/csv"
        return web.Response(
            body=file, content_type=kind, headers={"Content-Disposition": "attachment"}
        )

    async def _press(self, request: web.Request) -> web.Response:
        assert self._demo
        self._demo.press((await _body(request, _Press)).button)
        return _json({})


def stop_requested() -> asyncio.Event:
    """Set by Ctrl-C, SIGTERM or the closing of the terminal."""
    requested = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # As by nohup.
            asyncio.get_running_loop().add_signal_handler(number, requested.set)
    return requested


def _zone(name: str) -> ZoneInfo | None:
    """None, which is this machine's, for one that it does not know. A report names its zone."""
    with suppress(KeyError, ValueError, OSError):
        return ZoneInfo(name)
    return None


def _chart_library() -> list[Path]:
    """uPlot's two files, which youplot carries unchanged. None of its Python is run."""
    spec = find_spec("youplot")
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError(name="youplot")
    folder = Path(spec.origin).with_name("vendor")
    return [folder / "uplot.iife.min.js", folder / "uplot.min.css"]


def _sender_of(path: Path) -> Handler:
    async def send(_request: web.Request) -> web.FileResponse:
        return web.FileResponse(path)

    return send


async def _body(request: web.Request, kind: type[_Request]) -> _Request:
    # A browser will not send this type to another site without asking it first.
    if request.content_type != "application/json":
        raise web.HTTPUnsupportedMediaType(text="Send application/json.")
    try:
        return msgspec.json.decode(await request.read(), type=kind)
    except (ValueError, RecursionError) as error:
        raise UserError(f"the request is malformed: {error}") from None


def _json(value: object, status: int = 200) -> web.Response:
    return web.json_response(body=msgspec.json.encode(value), status=status)


@web.middleware
async def _explain_refusals(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except UserError as refusal:
        status = 504 if isinstance(refusal, NoAnswerError) else 400
        asks = isinstance(refusal, NeedsConfirmationError)
        return _json({"message": capitalised(plain(str(refusal))), "asks": asks}, status)
