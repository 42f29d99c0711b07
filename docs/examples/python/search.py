"""Searches for a simulated pulsar, confirms it, sets upper limits on other sources and writes report.html."""

import pandas as pd

import chirpless

target = {"alpha": 6.12, "delta": 1.03}
data = chirpless.simulate(
    ifos=["H1", "L1"],
    sqrt_sx=4e-24,
    fmin=99.9,
    band=0.2,
    start_time="2023-05-24",
    duration=8 * 86400,
    rand_seed=1,
    sources=[target | {"freq": 100.002, "f1dot": -1e-10, "ref_time": "2023-05-28", "h0": 3e-25, "cosi": 0.3}],
)

plan = data.plan(freq=100, freq_band=0.02, f1dot=-1.2e-10, f1dot_band=4e-11, budget="1min", **target)
print(f"{plan.templates:,} templates, for a depth of {plan.depth:.0f} /sqrt(Hz)")
toplist = data.search(plan)

candidates = toplist.cluster(drop=["line", "detector", "segment"])
followed = candidates.follow_up(top=5)
print(pd.DataFrame(followed)[["verdict", "2F", "freq", "freq_error", "f1dot", "h0", "cosi"]])
assert followed[0]["verdict"] == "confirmed" and abs(followed[0]["freq"] - 100.002) < 1e-6

limits = toplist.sensitivity(follow_up=followed, band=0.01, injections=100, templates=10_000)
print(pd.DataFrame(limits)[["freq_min", "freq_max", "h0_90", "depth_90", "mark"]])

toplist.report("report.html", follow_up=followed, sensitivity=limits, overwrite=True)
