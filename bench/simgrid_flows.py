"""Runs one of the reference data's max-min cases in SimGrid, and prints its last finish in ns."""

import csv
import sys
from collections import defaultdict
from pathlib import Path

import simgrid

SETTINGS = ["network/model:CM02", "network/crosstraffic:0", "network/TCP-gamma:0"]


def read_topology(file: Path) -> tuple[set[int], dict[int, dict[int, float]]]:
    """Returns the switches, and the bytes a second from each node to each of its neighbours."""
    words = file.read_text().split()
    first_link = 3 + int(words[1])
    rates: dict[int, dict[int, float]] = defaultdict(dict)
    for at in range(first_link, len(words), 5):
        a, b = int(words[at]), int(words[at + 1])
        rates[a][b] = rates[b][a] = float(words[at + 2].removesuffix("Gbps")) * 1e9 / 8
    return {int(word) for word in words[3:first_link]}, rates


def ways_from(
    source: int, switches: set[int], rates: dict[int, dict[int, float]]
) -> dict[int, list[tuple[int, int]]]:
    """Returns the hops of the shortest way to each node. Only switches forward."""
    ways: dict[int, list[tuple[int, int]]] = {source: []}
    reached = [source]
    for node in reached:
        for neighbour in rates[node]:
            if neighbour not in ways:
                ways[neighbour] = [*ways[node], (node, neighbour)]
                if neighbour in switches:
                    reached.append(neighbour)
    return ways


def main(case: Path) -> None:
    switches, rates = read_topology(case / "topology.txt")
    with (case / "flows.tsv").open() as table:
        rows = list(csv.reader(table, delimiter="\t"))[1:]
    flows = sorted((int(start), int(src), int(dst), int(size)) for src, dst, size, start in rows)

    engine = simgrid.Engine(["simgrid", *(f"--cfg={setting}" for setting in SETTINGS)])
    zone = simgrid.NetZone.create_full_zone("fabric")
    hosts = {node: zone.create_host(str(node), 1e9) for node in rates if node not in switches}
    links = {(a, b): zone.create_link(f"{a}-{b}", rates[a][b]) for a in rates for b in rates[a]}
    ways = {source: ways_from(source, switches, rates) for source in hosts}
    for src, dst in {(src, dst) for _, src, dst, _ in flows}:
        route = [simgrid.LinkInRoute(links[hop]) for hop in ways[src][dst]]
        zone.add_route(hosts[src].netpoint, hosts[dst].netpoint, None, None, route, False)
    zone.seal()

    def send_all() -> None:
        transfers = []
        for start, src, dst, size in flows:
            simgrid.this_actor.sleep_until(start / 1e9)
            transfers.append(simgrid.Comm.sendto_async(hosts[src], hosts[dst], size))
        for transfer in transfers:
            transfer.wait()
        print(round(simgrid.Engine.clock * 1e9))

    simgrid.Actor.create("sender", hosts[flows[0][1]], send_all)
    engine.run()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
