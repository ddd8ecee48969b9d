"""Two machines as Debian names them. Their routes are stand-ins, so nothing leaves this one."""

import os
import sys

import pytest
import torch
import torch.distributed as dist

from nmt_cli.errors import NmtError
from nmt_cli.training.distributed import network, ranks

FIRST, SECOND = "192.0.2.1", "192.0.2.2"
ROUTES = [{"first": "127.0.0.1", SECOND: FIRST}, {"first": SECOND}]


@pytest.fixture
def meet(monkeypatch):
    """Meets the other rank, which has already said its part. Returns gloo's interface."""
    monkeypatch.setattr(os, "environ", {"MASTER_ADDR": "first", "LOCAL_WORLD_SIZE": "1"})

    def run(rank, own_name="127.0.1.1", interfaces=None, hidden=""):
        if interfaces is None:
            interfaces = {FIRST: "eth0", SECOND: "eth1"}
        monkeypatch.setattr(network, "_address_towards", ROUTES[rank].__getitem__)
        monkeypatch.setattr(network, "_address_of_own_name", lambda: own_name)
        monkeypatch.setattr(network, "_interface_with", interfaces.get)
        store, peer = dist.HashStore(), 1 - rank
        store.set(f"nmt/address/{peer}", ROUTES[peer]["first"])
        store.set(f"nmt/hidden/{peer}", hidden)
        network.meet_peers(store, rank, 2)
        return os.environ.get("GLOO_SOCKET_IFNAME")

    return run


@pytest.mark.parametrize(("rank", "interface"), [(0, "eth0"), (1, "eth1")])
def test_each_machine_listens_where_its_route_to_the_other_begins(meet, rank, interface):
    assert meet(rank) == interface


def test_a_proper_name_and_the_users_choice_stand(meet):
    assert meet(1, own_name=SECOND) is None
    os.environ["GLOO_SOCKET_IFNAME"] = "ib0"
    assert meet(1) == "ib0"


@pytest.mark.parametrize("fault", [{"interfaces": {}}, {"hidden": "second"}])
def test_without_an_interface_every_rank_names_the_variable(meet, fault):
    with pytest.raises(NmtError, match="Set GLOO_SOCKET_IFNAME"):
        meet(0, **fault)


@pytest.mark.skipif(sys.platform != "linux", reason="asks Linux for its interfaces")
def test_the_interface_of_a_real_route():
    assert network._interface_with(network._address_towards("127.0.1.1")) == "lo"
    assert network._interface_with(FIRST) is None


@pytest.mark.parametrize("has_nccl", [True, False])
def test_gpus_sum_over_nccl_or_else_over_gloo(monkeypatch, tmp_path, has_nccl):
    real_group, backends = dist.new_group, []

    def new_group(backend, **options):
        backends.append(backend)
        return real_group(backend="gloo", **options)

    if sys.platform == "linux":
        monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    monkeypatch.setattr(dist, "new_group", new_group)
    monkeypatch.setattr(dist, "is_nccl_available", lambda: has_nccl)
    monkeypatch.setattr(ranks, "check_usable", lambda _: None)
    monkeypatch.setattr(torch.cuda, "set_device", lambda _: None)
    joined = ranks.join_ranks(torch.device("cuda", 0), 0, 1, (tmp_path / "store").as_uri())
    dist.destroy_process_group()
    assert ("nccl" in backends) == has_nccl
    assert (joined.devices is joined.hosts) != has_nccl
