"""The sentences that tell a user which conventions and smiles a market's values rest on."""

import numpy as np

from edgeproof.arrays import Ints
from edgeproof.rates.curves.conventions import PLAIN, Convention
from edgeproof.rates.dates import dates_note
from edgeproof.rates.market.options import MarketOptions
from edgeproof.rates.smiles import QuotedRatios, SabrSmiles


def convention_note(convention: Convention) -> str:
    if convention is PLAIN:
        return (
            f"No `convention` is given, so swaps are plain: {convention.terms}. Expiries are real "
            "dates, and roll over weekends."
        )
    return f"Swaps follow {convention.name}: {convention.terms}."


def smile_notes(
    smiles: SabrSmiles, ratios: QuotedRatios | None, options: MarketOptions, days: Ints
) -> list[str]:
    assumed = "the smile is taken as flat"
    if options.nu:
        assumed = f"the smile is SABR with rho {options.rho or 0:g} and nu {options.nu:g}"
    if ratios is None:
        return [f"With only at-the-money vols to use, {assumed}."]
    notes = []
    if smiles.fitted:
        notes.append(
            f"SABR with beta {options.beta:g} is fitted to {smiles.fitted:,} smiles, with a "
            f"median miss of {np.median(smiles.misfits):.2%} of the vol, and then bent through "
            "every quote. It is extrapolated past the quoted strikes."
        )
    else:
        notes.append("No SABR smile is fitted, so vols are interpolated between strikes.")
    earlier = (ratios.source >= 0) & (ratios.source < np.arange(len(days)))
    notes += dates_note(days[earlier], "An earlier date's smiles stand in")
    notes += dates_note(days[ratios.source < 0], f"Before any is quoted, {assumed}")
    notes += dates_note(
        days[smiles.wild["row"].unique().sort().to_numpy()],
        f"{len(smiles.wild):,} smiles are far from SABR or from their at-the-money vol, "
        "and take their shape between strikes from their neighbours",
    )
    notes += dates_note(
        days[ratios.set_aside["row"].unique().sort().to_numpy()],
        f"{len(ratios.set_aside):,} vols away from the money are set aside, as grossly far "
        "from any smile",
    )
    if len(kinks := ratios.kinks()):
        notes.append(
            f"In {len(kinks):,} smiles the at-the-money vol lies over 1% off the smile of the "
            f"strikes beside it, by {1e4 * np.median(kinks):.1f} bp at the median. Each is "
            "used as quoted, so values and deltas near the money move with that kink."
        )
    return notes
