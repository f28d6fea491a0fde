"""Starts real processes for end-to-end tests and benchmarks. `Lab` is the way in."""

from .fleet import Fleet
from .javascript import js_command, run_browser, run_js
from .lab import Lab
from .machine import LOOPBACK, Machine
from .process import Process
from .programs import ROOT, Unavailable, peer_program, program, require_redis_py, tool
from .resp import Double, Error, Map, Push, RespClient, Set, Status, Verbatim, encode
from .rest import Reply, RestClient, RestError
from .server import Server
from .waiting import eventually

__all__ = [
    "LOOPBACK", "ROOT", "Double", "Error", "Fleet", "Lab", "Machine", "Map", "Process", "Push", "Reply",
    "RespClient", "RestClient", "RestError", "Server", "Set", "Status", "Unavailable", "Verbatim", "encode",
    "eventually", "js_command", "peer_program", "program", "require_redis_py", "run_browser", "run_js", "tool",
]
