"""A broker's name that is not found. The resolver is a mock, so no name is ever looked up."""

import socket
from threading import Event

import pytest

from gaswatch.config.schema import Config, MqttConfig
from gaswatch.doctor import host_checks
from gaswatch.errors import UserError
from gaswatch.mqtt import connection
from gaswatch.setup.interview import given_broker


def resolver_raises(monkeypatch, error, after=None):
    def getaddrinfo(*_, **__):
        if after:
            after.wait()
        raise error

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)


@pytest.fixture(autouse=True)
def no_name_is_known(monkeypatch):
    resolver_raises(monkeypatch, socket.gaierror(socket.EAI_NONAME, "Name or service not known"))


def doctor_says(host):
    return host_checks.check_broker(Config(mqtt=MqttConfig(host)), round_trip=False).text


@pytest.mark.parametrize("host", ["hub.local", "Hub.LOCAL."])
@pytest.mark.parametrize(
    ("in_container", "remedy"), [(True, "a container does not have"), (False, "libnss-mdns")]
)
def test_the_log_doctor_and_setup_name_mdns(monkeypatch, caplog, host, in_container, remedy):
    monkeypatch.setattr(connection, "IN_CONTAINER", in_container)
    with pytest.raises(UserError) as refusal:
        given_broker(host, None)
    for said in (doctor_says(host), caplog.text, str(refusal.value)):
        assert "mDNS" in said
        assert remedy in said
        assert "IP address" in said
    assert "mqtt.host" not in str(refusal.value), "setup has no config yet"


@pytest.mark.parametrize("host", ["hub.example", "hub.local.example", "local"])
def test_another_name_is_not_blamed_on_mdns(host):
    assert doctor_says(host).endswith("not known). Check the broker's name.")


def test_a_broker_that_is_found_and_refuses_is_not_blamed_on_mdns(monkeypatch):
    resolver_raises(monkeypatch, ConnectionRefusedError())
    assert doctor_says("hub.local").endswith("Check that it is running.")


def test_a_look_up_that_outlasts_the_doctors_patience_names_mdns_too(monkeypatch):
    resolver_raises(monkeypatch, socket.gaierror(), after=(over := Event()))
    monkeypatch.setattr(host_checks, "_BROKER_TIMEOUT_S", 0.2)
    try:
        assert "mDNS" in doctor_says("hub.local")
    finally:
        over.set()
