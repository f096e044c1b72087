"""What a set of tests comes to, in plain words."""

from collections.abc import Mapping
from typing import Literal, TypedDict

LEVEL = 0.05
LAW_NAMES = {
    "gaussian": "Gaussian",
    "laplace": "Laplace",
    "lognormal_mixture": "lognormal mixture",
    "finite_mixture": "finite mixture",
}


class KsTest(TypedDict):
    """The Kolmogorov-Smirnov test of one law."""

    d: float
    p: float | None  # None where the sample cannot tell
    p_naive: float  # the textbook's, as for independent values and a law that was not fitted
    block: int  # the side of the blocks that count as independent, in values


def outcome(test: KsTest) -> Literal["no verdict", "rejected", "fits"]:
    if test["p"] is None:
        return "no verdict"
    return "rejected" if test["p"] <= LEVEL else "fits"


def verdict(tests: Mapping[str, KsTest]) -> str:
    def named(law: str) -> str:
        return f"the {LAW_NAMES[law]} (D = {tests[law]['d']:.2g})"

    outcomes = {law: outcome(test) for law, test in tests.items()}
    if fitting := [law for law in tests if outcomes[law] == "fits"]:
        opening = (
            "Not Gaussian, but consistent" if outcomes["gaussian"] == "rejected" else "Consistent"
        )
        return f"{opening} with {named(fitting[0])}."  # the simplest that fits
    if set(outcomes.values()) == {"rejected"}:
        opening = "No law fits at this sample size"
    elif outcomes["gaussian"] == "rejected":
        opening = "Not Gaussian, and too few independent blocks for a full verdict"
    else:
        opening = "No verdict is possible, with too few independent blocks"
    return f"{opening}; {named(min(tests, key=lambda law: tests[law]['d']))} is closest."
