"""Starts real processes for end-to-end tests and benchmarks. `Lab` is the way in."""

from .background import Background
from .fleet import Fleet
from .javascript import js_command, run_browser, run_js
from .lab import COPY_AT_ONCE, Lab
from .machine import LOOPBACK, Machine
from .process import Process
from .programs import ROOT, Unavailable, peer_program, program, require_redis_py, tool
from .proxy import Proxy
from .resp import OK, PONG, Double, Error, Map, Push, RespClient, Set, Status, Verbatim, as_dict, encode
from .rest import Reply, RestClient, RestError
from .server import Server
from .waiting import eventually

__all__ = [
    "COPY_AT_ONCE", "LOOPBACK", "OK", "PONG", "ROOT", "Background", "Double", "Error", "Fleet", "Lab", "Machine", "Map",
    "Process", "Proxy", "Push", "Reply", "RespClient", "RestClient", "RestError", "Server", "Set", "Status",
    "Unavailable", "Verbatim", "as_dict", "encode", "eventually", "js_command", "peer_program", "program",
    "require_redis_py", "run_browser", "run_js", "tool",
]
