"""SMBR: states that are only the directions of the last moves."""

from edgeproof.models.states.counting import StateModel


class SMBR(StateModel):
    """The state is the directions of the last `m` moves (eq. 4)."""

    def __init__(self, m: int = 3) -> None:
        self.m = m
