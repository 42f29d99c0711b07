"""Prints LALSuite's delay, Doppler factor and antenna patterns for each case on the command line.

A case is "detector precision gps alpha delta".
"""

import sys
from importlib.resources import files

import lal
import lalpulsar

tables = files("solar_system_ephemerides") / "ephemerides"
ephemeris = lalpulsar.InitBarycenter(
    str(tables / "earth/earth00-40-DE405.dat.gz"), str(tables / "sun/sun00-40-DE405.dat.gz")
)
precisions = {
    "Relativistic": lalpulsar.SSBPREC_RELATIVISTICOPT,
    "Newtonian": lalpulsar.SSBPREC_NEWTONIAN,
    "None": lalpulsar.SSBPREC_DMOFF,
}

for case in sys.argv[1:]:
    detector, precision, gps, alpha, delta = case.split()
    time = lal.LIGOTimeGPS(gps)
    times = lalpulsar.CreateTimestampVector(1)
    times.data[0] = time
    states = lalpulsar.GetDetectorStates(times, lalpulsar.GetSiteInfo(detector), ephemeris, 0)
    sky = lal.SkyPosition()
    sky.system = lal.COORDINATESYSTEM_EQUATORIAL
    sky.longitude, sky.latitude = float(alpha), float(delta)
    timing = lalpulsar.GetSSBtimes(states, sky, time, precisions[precision])
    antenna = lalpulsar.ComputeAMCoeffs(states, sky)
    print(timing.DeltaT.data[0], timing.Tdot.data[0] - 1, antenna.a.data[0], antenna.b.data[0])
