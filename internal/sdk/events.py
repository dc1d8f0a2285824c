"""Passes ansible-runner's events to ansible-operator, which waits for them on a Unix socket."""

import http.client
import json
import socket

# Releases of the operator differ in whether a time has its zone, and so do those of the runner.
zones = ["+00:00", ""]


def post(settings, event):
    connection = http.client.HTTPConnection("localhost")
    connection.sock = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM)
    try:
        connection.sock.connect(settings["runner_http_url"])
        connection.request("POST", settings.get("runner_http_path", "/"), json.dumps(event), {"Content-Type": "application/json"})
        return connection.getresponse().status
    finally:
        connection.close()


def event_handler(config, event):
    if not config.settings.get("runner_http_url"):
        return
    if "created" not in event:
        post(config.settings, event)
        return
    time = event["created"].partition("+")[0]
    for _ in range(len(zones)):
        if post(config.settings, {**event, "created": time + zones[0]}) != http.client.BAD_REQUEST:
            return
        zones.reverse()


def status_handler(config, status):
    """The operator reads only the events of tasks and plays."""
