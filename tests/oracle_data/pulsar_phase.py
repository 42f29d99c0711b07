"""Prints LALSuite's phase of a pulsar's wave at H1, in cycles: pulsar_phase.py PAR GPS..."""

import sys
from importlib.resources import files

import lal
import lalpulsar

tables = files("solar_system_ephemerides") / "ephemerides"
ephemeris = lalpulsar.InitBarycenter(
    str(tables / "earth/earth00-40-DE405.dat.gz"), str(tables / "sun/sun00-40-DE405.dat.gz")
)
pulsar = lalpulsar.ReadTEMPOParFile(sys.argv[1])
is_tcb = lalpulsar.PulsarGetStringParam(pulsar, "UNITS") == "TCB"
corrections = lalpulsar.InitTimeCorrections(
    str(tables / "time" / ("te405_2000-2040.dat.gz" if is_tcb else "tdb_2000-2040.dat.gz"))
)
times = lalpulsar.CreateTimestampVector(len(sys.argv) - 2)
for index, gps in enumerate(sys.argv[2:]):
    times.data[index] = lal.LIGOTimeGPS(gps)
scale = lalpulsar.TIMECORRECTION_TCB if is_tcb else lalpulsar.TIMECORRECTION_TDB
recomputed = [None, 1] * 4
phases = lalpulsar.HeterodynedPulsarPhaseDifference(
    pulsar, None, times, 2.0, *recomputed, lalpulsar.GetSiteInfo("H1"), ephemeris, corrections, scale
)
print(*phases.data)
