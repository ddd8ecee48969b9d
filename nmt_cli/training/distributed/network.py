"""Finds the network interface over which the other machines can reach this one.

Gloo listens at the address of the machine's own name. Debian and Ubuntu give that name the address
127.0.1.1, which on every other machine means that machine itself.
"""

import ipaddress
import os
import socket
import struct
import sys
from contextlib import suppress

from torch.distributed import Store

from nmt_cli.errors import NmtError

_LOOPBACK = "127.0.0.1"
_GET_INTERFACE_ADDRESS = 0x8915  # Linux's SIOCGIFADDR
_INTERFACE_REQUEST = struct.Struct("16s4x4s16x")  # its `ifreq`: a name, and an IPv4 address


def meet_peers(store: Store, rank: int, size: int) -> None:
    """Waits for all ranks. Where gloo would listen out of their reach, it is told an interface."""
    first_machine = os.environ.get("MASTER_ADDR")
    spans_machines = int(os.environ.get("LOCAL_WORLD_SIZE", size)) < size
    own = _address_towards(first_machine) if first_machine and spans_machines else _LOOPBACK
    addresses = _exchange(store, "address", own, rank, size)
    reachable = [address for address in addresses if not _is_loopback(address)]
    if not reachable:
        return
    # The first machine reaches itself over loopback, so it goes by its route to another one.
    if _is_loopback(own):
        own = _address_towards(reachable[0])
    hidden_machine = "" if _listen_at(own) else socket.gethostname()
    # All ranks raise the error, since otherwise the rest would wait for the one that did.
    for name in _exchange(store, "hidden", hidden_machine, rank, size):
        if name:
            raise NmtError(
                f"The other machines cannot reach {name}, which knows its own name only as a "
                "loopback address.\nSet GLOO_SOCKET_IFNAME there to the network interface that "
                "they share, such as eth0."
            )


def _exchange(store: Store, topic: str, value: str, rank: int, size: int) -> list[str]:
    store.set(f"nmt/{topic}/{rank}", value)
    return [store.get(f"nmt/{topic}/{peer}").decode() for peer in range(size)]


def _listen_at(address: str) -> bool:
    """Returns whether gloo will be within reach. The user's choice and a proper name both stand."""
    if os.environ.get("GLOO_SOCKET_IFNAME") or not _is_loopback(_address_of_own_name()):
        return True
    if _is_loopback(address) or not (interface := _interface_with(address)):
        return False
    os.environ["GLOO_SOCKET_IFNAME"] = interface
    return True


def _address_of_own_name() -> str:
    try:
        return str(socket.getaddrinfo(socket.gethostname(), None)[0][4][0])
    except OSError:
        return _LOOPBACK  # as gloo does


def _address_towards(host: str) -> str:
    """This machine's address on its route to `host`. Connecting a UDP socket sends nothing."""
    with suppress(OSError), socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.connect((host, 1))
        return probe.getsockname()[0]
    return _LOOPBACK


def _interface_with(address: str) -> str | None:
    if sys.platform != "linux":
        return None
    import fcntl

    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        for _, name in socket.if_nameindex():
            with suppress(OSError):  # an interface may have no IPv4 address
                request = _INTERFACE_REQUEST.pack(name.encode(), b"")
                reply = fcntl.ioctl(probe, _GET_INTERFACE_ADDRESS, request)
                if _INTERFACE_REQUEST.unpack(reply)[1] == socket.inet_aton(address):
                    return name
    return None


def _is_loopback(address: str) -> bool:
    return ipaddress.ip_address(address).is_loopback
