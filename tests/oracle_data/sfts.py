"""Makes SFTs of 4 s with LALSuite, from 32 s of raw strain at 4096 Hz, and writes their bins from 30 to 1500 Hz.

Arguments: strain file, output file, high-pass frequency, window, window parameter.
"""

import sys

import lal
import lalpulsar
import numpy

source, target, corner, window, parameter = sys.argv[1:]
samples = numpy.fromfile(source, "<f8")
start = lal.LIGOTimeGPS(1126259446)
series = lal.CreateREAL8TimeSeries("H1", start, 0, 1 / 4096, lal.DimensionlessUnit, len(samples))
series.data.data = samples
if float(corner) > 0:
    band = lal.PassBandParamStruc()
    band.nMax, band.f1, band.a1, band.f2, band.a2 = 10, -1, -1, float(corner), 0.5
    lal.ButterworthREAL8TimeSeries(series, band)
times = lalpulsar.MakeTimestamps(start, 32, 4, 0)
sfts = lalpulsar.MakeSFTsFromREAL8TimeSeries(series, times, window, float(parameter))
numpy.array([sft.data.data[120:6000] for sft in sfts.data], "<c8").tofile(target)
