"""The last check: every node holds what its group was given, and nothing else."""

from typing import Any, Mapping, Sequence

from harness import Error, Server
from harness.cluster import slot_of

from .ledger import Ledger


def audit_groups(groups: Mapping[str, Sequence[Server]], ranges: Sequence[Any], ledgers: Sequence[Ledger]) -> None:
    """`ranges` are the cluster's slots, as the API gives them."""
    for name, nodes in groups.items():
        slots = {slot for each in ranges if each["group"] == name for slot in range(each["first"], each["last"] + 1)}
        owned = [ledger for ledger in ledgers if slot_of(ledger.key) in slots]
        for node in nodes:
            findings = _audit_node(node, owned)
            assert not findings, f"on {node.name}: {findings[:10]}"


def _audit_node(node: Server, ledgers: list[Ledger]) -> list[str]:
    with node.raw() as connection:
        connection.call("READONLY")
        keys = connection.call("KEYS", "*")
        assert isinstance(keys, list), keys
        strays = {key.decode() for key in keys} - {ledger.key for ledger in ledgers}
        findings = [f"{key} was deleted, or is another group's" for key in sorted(strays)]
        for ledger in ledgers:
            reply = connection.call(*ledger.kind.read(ledger.key))
            assert not isinstance(reply, Error), reply
            findings += ledger.audit(reply)
        return findings
