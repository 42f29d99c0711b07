//! From SFT files to the whitened band that the engines read.
