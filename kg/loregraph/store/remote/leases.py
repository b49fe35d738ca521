"""One writer for each world, on engines that have no compare-and-swap.

A process first stores its bid for a world, then reads the other bids. Of two rivals, the later to
read must see the other, and either withdraws or, if the other has lapsed, revokes it. A lease is
also an empty graph, without which every update sent under it fails.
"""

import os
import socket
import time
from collections.abc import Collection
from datetime import UTC, datetime
from typing import NamedTuple

from loregraph.errors import Refused
from loregraph.store.remote.endpoint import Dialect, Rejected, SparqlEndpoint
from loregraph.store.remote.layout import CONTROL, RemoteReader, delete, insert, named, unique
from loregraph.store.terms import Term, literal

_ON, _HOLDER, _NAME, _UNTIL = map(named, ("leaseOn", "holder", "holderName", "until"))
_RELEASED_AT_ONCE = 25


class Bid(NamedTuple):
    lease: Term
    holder: Term
    name: str
    until: int
    """In milliseconds of Unix time, by its holder's clock."""


class Leases:
    """This process's leases. Calls about one world come from one thread at a time."""

    def __init__(self, endpoint: SparqlEndpoint, dialect: Dialect, seconds: float) -> None:
        self._endpoint = endpoint
        self._reader = RemoteReader(endpoint, dialect)
        self._fence = dialect.fence
        self._seconds = seconds
        self._me = unique("process")
        self._has_bid = False
        self._valid: dict[Term, Term] = {}
        self._doubtful: dict[Term, set[Term]] = {}
        """Leases under which a request has gone unanswered, and may yet be applied."""

    def in_doubt(self) -> list[Term]:
        return list(self._doubtful)

    def take(self, world: Term) -> None:
        """Get a new lease. Earlier ones are revoked, so updates still in flight under them fail."""
        if old := self._valid.pop(world, None):
            self._doubtful.setdefault(world, set()).add(old)
        lease = unique("lease")
        bids = self._bids(world)
        if not any(map(self._is_rival, bids)):
            bids = self._bid(world, lease)
        if rival := next(filter(self._is_rival, bids), None):
            self._revoke(self._doubtful.get(world, ()))
            self._doubtful.pop(world, None)
            until = datetime.fromtimestamp(rival.until / 1000, UTC)
            raise Refused(
                f"This world is held by another loregraph ({rival.name}) until {until:%F %T} UTC, "
                "and for as long as that keeps running. Send requests to it, or stop it."
            )
        earlier = [bid for bid in bids if bid.lease != lease]
        lapsed = [delete(b.holder, _UNTIL, str(b.until)) for b in earlier if b.holder != self._me]
        self._revoke([bid.lease for bid in earlier], *lapsed)
        self._doubtful.pop(world, None)
        self._valid[world] = lease

    def update(self, world: Term, *operations: str, last: bool = False) -> None:
        """Run operations if the lease still stands. After the `last`, it is given up."""
        lease = self._valid.pop(world, None)
        if lease is None:
            raise _lost()
        self._doubtful[world] = {lease}
        ending = _ending([lease]) if last else []
        try:
            self._endpoint.update(self._fence.format(lease), *operations, *ending)
        except Rejected:
            if lease not in [bid.lease for bid in self._bids(world)]:
                raise _lost() from None
            raise
        self._doubtful.pop(world, None)
        if not last:
            self._valid[world] = lease

    def renew(self) -> None:
        """One request, however many worlds are held."""
        if self._valid or self._doubtful:
            self._endpoint.update(*self._renewal())

    def close(self) -> None:
        valid, self._valid = list(self._valid.values()), {}
        for start in range(0, len(valid), _RELEASED_AT_ONCE):
            self._endpoint.update(*_ending(valid[start : start + _RELEASED_AT_ONCE]))
        for leases in list(self._doubtful.values()):
            self._revoke(leases)
        if self._has_bid:
            self._endpoint.update(delete(self._me))

    def _bid(self, world: Term, lease: Term) -> list[Bid]:
        """Store a bid, and withdraw it if it has a rival. Returns the bids last seen."""
        self._doubtful.setdefault(world, set()).add(lease)
        self._has_bid = True
        name = literal(f"process {os.getpid()} on {socket.gethostname()}")
        bid = insert((lease, _ON, world), (lease, _HOLDER, self._me), (lease, _NAME, name))
        self._endpoint.update(*self._renewal(), bid, f"CREATE GRAPH {lease}")
        patience = time.monotonic() + self._seconds / 10
        while True:
            bids = self._bids(world)
            rivals = [bid.lease for bid in bids if self._is_rival(bid)]
            if not rivals:
                return bids
            # Of bids made at the same moment, the lowest waits for the others to withdraw.
            if min(rivals) < lease or time.monotonic() > patience:
                self._endpoint.update(*_ending([lease]))
                self._doubtful[world].remove(lease)
                return bids
            time.sleep(0.02)

    def _bids(self, world: Term) -> list[Bid]:
        rows = self._reader.select(
            f"""SELECT ?lease ?holder ?name ?until {{ GRAPH {CONTROL} {{
                ?lease {_ON} {world} ; {_HOLDER} ?holder ; {_NAME} ?name
                OPTIONAL {{ ?holder {_UNTIL} ?until }} }} }}"""
        )
        return [
            Bid(Term(f"<{lease}>"), Term(f"<{holder}>"), name, int(until or 0))
            for lease, holder, name, until in rows
        ]

    def _is_rival(self, bid: Bid) -> bool:
        return bid.holder != self._me and bid.until > time.time() * 1000

    def _renewal(self) -> list[str]:
        until = literal(int((time.time() + self._seconds) * 1000))
        return [delete(self._me), insert((self._me, _UNTIL, until))]

    def _revoke(self, leases: Collection[Term], *afterwards: str) -> None:
        if not leases:
            return
        self._endpoint.update(*(f"DROP SILENT GRAPH {lease}" for lease in leases))
        # Oxigraph commits an update that began before this, without looking again. The bids stay
        # until then, so that whoever comes next waits too.
        time.sleep(self._seconds / 10)
        self._endpoint.update(*map(delete, leases), *afterwards)


def _ending(leases: Collection[Term]) -> list[str]:
    return [f"DROP SILENT GRAPH {lease} ; {delete(lease)}" for lease in leases]


def _lost() -> Refused:
    return Refused(
        "This process no longer holds the world, so it may not write to it: its lease ran out and "
        "another loregraph took over. Try again, or send the request to that one."
    )
